/* One run of a script. Each step returns whether to go on; if not, it has set the outcome. */
#pragma once

#include "script/expression.h"
#include "script/run.h"
#include "wire/cm_message.h"
#include "wire/pause.h"

enum { USUAL_BYTES = 64, USUAL_QKEY = 0x11111111 };

/* The messages that `slows` and `recovers` time. */
struct pacing {
	bool reads; /* we READ them; otherwise the device WRITEs them */
	unsigned packets;
	uint64_t slow_ns;    /* one that takes this long has been slowed */
	uint64_t way_out_ns; /* how long after the agent's word our packets may reach the device */
	uint64_t notified_ns;

	/* The one under way. */
	bool timing, lost, owes_ack;
	uint32_t first_psn;
	unsigned arrived;
};

/* The last `pause`. */
struct hold {
	struct pause pause;
	uint32_t qp;
	uint64_t sent_ns;
	bool renewing;
	bool lapsed; /* a renewal came too late, so the device was free to send */
};

/* One QP of the device, and our talk with it. */
struct lane {
	bool connected;
	struct script_connection connection;
	int claim; /* a descriptor that holds our port, if the device dials */

	size_t next_event;    /* the first that no step has looked at */
	size_t events_at_nak; /* a resend before this one is no answer to our last NAK */
	int64_t sent, seen;   /* the next new PSN of our requests, and of the device's */
	int64_t answered;     /* the highest of our PSNs that the device has answered */
	int64_t refused;      /* the PSN of its last RNR NAK */
	int64_t next_data;    /* the position after our last payload */
	uint64_t sent_ns;     /* when we last sent */
	unsigned messages;    /* that the device has sent: our MSN */
	unsigned ids, sends_open, receives_open;
	uint64_t receive_ids; /* a BIT() for each, modulo 64 */
	uint32_t new_rkey;
	bool flooding;
	int64_t flooded; /* where a flood has got to. Our PSNs are read as lying near it */

	struct pacing pacing;

	bool introduced; /* its REQ or REP has been taken, which gave these */
	uint32_t its_id;
	uint64_t its_transaction;
	bool hanging_up; /* its DREQ has been taken */
};

struct run {
	const struct script *script;
	struct script_stage *stage;
	struct script_device *device;
	struct script_outcome *outcome;
	const struct step *step;
	struct scope scope;
	uint64_t patience_ns, quiet_ns; /* how long to wait for something, and for nothing */
	unsigned steps_taken;
	bool overflowed;		/* the trace is full */
	bool left_payload, left[VERBS]; /* unchecked, since the device cannot show it */
	struct error stimulus;		/* what the device was last given */
	struct hold hold;

	struct lane lanes[SCRIPT_MOST_QPS];
	struct lane *lane; /* the one in use */
	bool many_lanes;   /* the script has a `use`, so the timeline names each event's QP */
};

/* run.c */

bool run_stop(struct run *run, enum script_result result, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* An expectation was not met. `kind` says how, in words that are the same for any check. */
bool run_mismatch(struct run *run, const char *expected, const char *seen, const char *kind);

/* Adds a line that is no packet to the timeline. */
void run_note(struct run *run, enum moment_kind kind, bool wrong, const char *text);

/* What an operation of the device returned. */
bool run_obeyed(struct run *run, int rc, const struct error *err);

/* Skips the check unless the device has this memory. */
bool run_fits(struct run *run, uint64_t at, uint64_t bytes);

/* When to give up on what a step waits for. */
uint64_t run_deadline_ns(const struct run *run, const struct record *wanted);

static inline uint64_t run_now_ns(const struct run *run)
{
	return port_now_ns(run->stage->port);
}

/* An empty message takes one packet. */
static inline int64_t run_packets_for(const struct run *run, int64_t bytes)
{
	return MAX((bytes + run->lane->connection.mtu - 1) / run->lane->connection.mtu, 1);
}

/* frames.c */

struct arrival {
	struct trace_event *event;
	struct frame frame;
	struct record record;
	const uint8_t *data; /* the payload, or a message's private data */
	size_t data_bytes;
	const char *defect; /* why it is no sound packet, or NULL */
};

/* The fields that a timeline shows of every packet. */
struct field_set frames_usual_fields(const struct record *record);

/* Takes what has arrived into the trace. If nothing has, waits a little, but not past the time. */
bool frames_listen(struct run *run, uint64_t until_ns);

/* The next packet for the QP in use that no step has looked at, if one is in the trace. */
bool frames_next(struct run *run, struct arrival *arrival);

/* Calls `each` for the packets of a whole message, or once for a single packet. */
bool frames_for_each(struct run *run, struct record *message,
		     bool (*each)(struct run *run, struct record *packet));

/* manager.c: the messages of the connection manager */

uint32_t manager_our_id(const struct lane *lane);
uint64_t manager_our_service(const struct lane *lane);

/* Takes a port for the device to dial. */
bool manager_claim_port(struct run *run);

/* Gives a message that is to be sent the fields that the script left out. */
void manager_fill_in(const struct run *run, struct record *record);

/* Turns `packet` into the datagram for this message, and writes its payload. */
void manager_encode(const struct run *run, const struct record *record, struct packet *packet,
		    uint8_t mad[MAD_BYTES]);

/* Whether the frame is a message from the device about this connection. */
bool manager_concerns(const struct run *run, const struct lane *lane, const struct frame *frame);

/* False, with the arrival untouched, if the packet is no such message. */
bool manager_record(const struct run *run, const struct lane *lane, struct arrival *arrival);

/* Whether a sound device may send this message unasked. */
bool manager_is_extra(const struct run *run, const struct record *seen);
void manager_take_account(struct run *run, const struct arrival *arrival);

/* lanes.c */

/* Gives the script's names the values of the QP in use. */
void lanes_publish(struct run *run);
bool lanes_use(struct run *run, int64_t number);
void lanes_close(struct run *run);

/* Sets an event's text, which names the lane if there are several. */
void lanes_describe(const struct run *run, const struct lane *lane, struct trace_event *event,
		    const char *text);

/* send.c: copies of a packet with consecutive PSNs. The last asks for an ACK. */
bool send_untraced(struct run *run, const struct record *record, unsigned count);

/* send.c: a sound packet, at once, which the trace does not get. */
bool send_unrecorded(struct run *run, const struct packet *packet);

/* pacing.c: whether the packet belongs to a message that is being timed. */
bool pacing_take(struct lane *lane, const struct packet *packet);

/* pause.c */

/* Repeats the pause frame if that is due, and returns when it next is. */
uint64_t pause_renew(struct run *run);

/* Whether any pause would outlast a talk with the agent. */
bool pause_may_be_left(const struct run *run);
void pause_end(struct run *run);

/* flood.c: `times=` */
bool flood(struct run *run, const struct record *record);

/* send.c, expect.c, lanes.c, commands.c, pause.c, pacing.c: the steps */

bool step_send(struct run *run, struct record *record);
bool step_expect(struct run *run, struct record *record);
bool step_quiet(struct run *run, struct record *record);
bool step_connect(struct run *run, struct record *record);
bool step_hang_up(struct run *run, struct record *record);
bool step_lend(struct run *run, struct record *record);
bool step_revoke(struct run *run, struct record *record);
bool step_pause(struct run *run, struct record *record);
bool step_resume(struct run *run, struct record *record);
bool step_slows(struct run *run, struct record *record);
bool step_recovers(struct run *run, struct record *record);
bool step_post(struct run *run, struct record *record);
bool step_complete(struct run *run, struct record *record);
bool step_pending(struct run *run, struct record *record);
bool step_fill(struct run *run, struct record *record);
bool step_memory(struct run *run, struct record *record);
bool step_poke(struct run *run, struct record *record);
bool step_word(struct run *run, struct record *record);
