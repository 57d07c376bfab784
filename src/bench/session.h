/* One run of the bench, as its checks see it. */
#pragma once

#include "bench/bench.h"
#include "bench/target/target.h"
#include "bench/transfer.h"

enum direction { TO_DEVICE, FROM_DEVICE, DIRECTIONS };

struct session {
	const struct bench_config *config;
	struct report *report;
	struct end near, far;
	struct target target;	      /* if `far` points to it */
	const struct port_info *port; /* of our own NIC; NULL with --near */
	struct random random;

	/* What the link/ checks learn, for those after them. */
	struct flow {
		bool works;
		enum agent_operation operation; /* that was seen to carry bytes this way */
	} flows[DIRECTIONS];
	uint32_t mtu;
	uint8_t ack_timeout;

	const struct bench_check *check; /* the one that is running */
	const char *stopped;		 /* why no more checks can run, or NULL */
	bool knows_of_interrupt;
};

struct conclusion {
	enum result result;
	const char *summary;
};

struct bench_check {
	const char *id, *about;
	struct conclusion (*run)(struct session *session);
	bool needed; /* by later checks, so it runs even if it is not selected */
	enum direction requests;
	enum agent_service service;
	enum agent_operation operation;
};

/* In the order that they run; the last has no id. */
extern const struct bench_check bench_checks[];

struct conclusion check_reach(struct session *session);
struct conclusion check_mtu(struct session *session);
struct conclusion check_sizes(struct session *session);
struct conclusion check_atomic(struct session *session);
struct conclusion check_path_mtus(struct session *session);
struct conclusion check_latency(struct session *session);
struct conclusion check_goodput(struct session *session);
struct conclusion check_other_goodput(struct session *session);
struct conclusion check_loss(struct session *session);
struct conclusion check_msn_wrap(struct session *session);

/* Whether a small message still gets through, on new QPs. */
bool link_is_alive(struct session *session);

/* A string that lives as long as the report. */
#define session_text(session, ...) report_text((session)->report, __VA_ARGS__)

#define session_pass(session, ...) \
	((struct conclusion){ RESULT_PASS, session_text(session, __VA_ARGS__) })
#define session_skip(session, ...) \
	((struct conclusion){ RESULT_SKIP, session_text(session, __VA_ARGS__) })

/* Whether Ctrl-C has come. If so, it stops the session, whose verdict can then be no pass. */
bool session_notice_interrupt(struct session *session);

/*
 * Each adds the finding, with its severity, check and device filled in. After Ctrl-C the first two
 * give a skip instead: it cuts waits short, and ends the agents too.
 */
struct conclusion session_fail(struct session *session, struct finding finding);
struct conclusion session_doubt(struct session *session, struct finding finding);
void session_remark(struct session *session, enum severity severity, struct finding finding);

/* A skip; and a doubt, if it leaves a mark unjudged. */
struct conclusion session_skip_marked(struct session *session, struct optional mark,
				      const char *reason);

/* The conclusion of a check whose pair has an error. */
struct conclusion session_abort(struct session *session, const struct pair *pair);

/* An unopened RC pair whose requests go this way, with the link's settings. */
struct pair session_pair(struct session *session, enum direction requests);

/* "the device lacks 'read'", or NULL if the pair can do this. */
const char *session_lacks(struct session *session, const struct pair *pair,
			  enum agent_operation operation);

/* An end's counters as a line of evidence, or NULL if it has none. */
const char *session_describe_counters(struct session *session, const struct end *end,
				      const struct device_counters *counters);

/* The advice, then how to run this check alone. */
const char *session_next(struct session *session, const char *advice);

/* Shows what the running check is doing. */
void session_progress(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

/* An end with the session's time limit, ready to be opened. */
struct end session_new_end(const struct session *session, const char *title);

extern const char *const direction_names[DIRECTIONS];
