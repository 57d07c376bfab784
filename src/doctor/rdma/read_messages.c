/* Complaints from perftest, libibverbs, librdmacm, NCCL, UCX, Open MPI and the kernel. */
#include <ctype.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/rdma/rdma.h"

#define GID_VARIABLE "_ib_gid_index="
#define MLX "^mlx[45]_(?:core|en|ib):? "
#define RDMA_MODULE "((?:ib|rdma|iw|mlx[45])_\\w+|irdma|bnxt_re|siw|rpcrdma|nvmet?_rdma)"

/* A status as ibv_wc_status_str() words it, and by its name in a log but not in source code. */
#define STATUS(words, name)                                                                      \
	{ "(?:status|completion|cqe|\\bwc)\\b.*" words, take_status, IBV_WC_##name },            \
	{                                                                                        \
		"(?:status|failed|error)(?:[ :]+|=)IBV_WC_" #name "\\b(?!.*[;{]$)", take_status, \
			IBV_WC_##name                                                            \
	}

enum { MOST_KEY_BYTES = 128, MLX5_CQE_LINES = 4 };

struct completions {
	struct symptom *last;
	uint64_t cqe_line; /* where the dump of an mlx5 CQE will end */
};

FACT_TYPE(symptom);
FACT_TYPE(link_history);
FACT_TYPE(gid_choice);

static void add_gid_choice(struct doctor *doctor, const char *index, const struct line *line)
{
	struct gid_choice *choice = fact_get(doctor, &gid_choice_type,
					     host_key(&line->origin, index).text, &line->origin);

	choice->index = strtoul(index, NULL, 10);
}

static struct symptom *add_symptom(struct doctor *doctor, enum symptom_kind kind, unsigned code,
				   const char *detail, const struct line *line)
{
	const char *typed = strstr(line->command ?: "", GID_VARIABLE);
	char key[MOST_KEY_BYTES];

	if (typed && isdigit((unsigned char)typed[strlen(GID_VARIABLE)]))
		add_gid_choice(doctor, typed + strlen(GID_VARIABLE), line);
	snprintf(key, sizeof(key), "%d/%u", kind, code);

	struct symptom *symptom = fact_get(doctor, &symptom_type, key, &line->origin);
	symptom->kind = kind;
	symptom->code = code;
	if (!symptom->detail || (!*symptom->detail && *detail))
		symptom->detail = doctor_text(doctor, "%s", detail);
	return symptom;
}

static bool take(struct doctor *doctor, void *state UNUSED, const struct match *match)
{
	add_symptom(doctor, match->tag, 0, match->group[1], match->line);
	return true;
}

/* Group 1 is the event's number; or else the tag is. Only those that mean failure count. */
static bool take_cm_event(struct doctor *doctor, void *state UNUSED, const struct match *match)
{
	uint64_t event = *match->group[1] ? match_integer(match, 1) : (uint64_t)match->tag;

	if (event != RDMA_CM_EVENT_ADDR_ERROR && event != RDMA_CM_EVENT_ROUTE_ERROR &&
	    (event < RDMA_CM_EVENT_CONNECT_ERROR || event > RDMA_CM_EVENT_REJECTED))
		return false;
	add_symptom(doctor, SYMPTOM_CM_EVENT, event, match->group[2], match->line);
	return true;
}

static bool take_link_event(struct doctor *doctor, void *state UNUSED, const struct match *match)
{
	const struct origin *origin = &match->line->origin;
	struct link_history *history = fact_get(doctor, &link_history_type,
						host_key(origin, match->group[1]).text, origin);
	bool up = *match->group[2] == 'u';

	history->interface = history->interface ?: doctor_text(doctor, "%s", match->group[1]);
	if (history->up && !up && !history->drops++)
		history->first_drop = origin_keep(doctor, origin);
	history->up = up;
	return true;
}

static bool take_gid_choice(struct doctor *doctor, void *state UNUSED, const struct match *match)
{
	add_gid_choice(doctor, match->group[1], match->line);
	return true;
}

/* ibv_devices prints its heading whether or not there are any. */
static bool take_device_list(struct doctor *doctor, void *state, const struct match *match)
{
	struct origin *empty_list = state;

	if (match->tag)
		*empty_list = origin_keep(doctor, &match->line->origin);
	else if (empty_list->file)
		*empty_list = (struct origin){ 0 };
	return match->tag;
}

static void end_messages(struct doctor *doctor, void *state)
{
	const struct line line = { .origin = *(struct origin *)state };

	if (line.origin.file)
		add_symptom(doctor, SYMPTOM_NO_DEVICE, 0, "", &line);
}

const struct text_reader messages_reader = {
	.name = "RDMA messages",
	.state_bytes = sizeof(struct origin),
	.end = end_messages,
	.patterns =
		(const struct pattern[]){
			/* Finding the device */
			{ "couldn't open config directory '.*libibverbs", take,
			  SYMPTOM_NO_PROVIDER },
			{ "no userspace device-specific driver found", take, SYMPTOM_NO_PROVIDER },
			{ "^device node GUID$", take_device_list, true },
			{ "^\\S++ [0-9a-fx*]{16}$", take_device_list, false },
			{ "No IB devices found", take, SYMPTOM_NO_DEVICE },
			{ "Did not detect devices", take, SYMPTOM_NO_DEVICE },
			{ "Failed to get IB devices list", take, SYMPTOM_NO_DEVICE },
			{ "NET/IB : No device found", take, SYMPTOM_NO_DEVICE },
			{ "^0 HCAs found", take, SYMPTOM_NO_DEVICE },
			{ "couldn't read uverbs ABI version", take, SYMPTOM_NO_DEVICE },
			{ "Unable to find the Infiniband/RoCE device", take,
			  SYMPTOM_NO_SUCH_DEVICE },
			{ "^IB device '?([\\w.-]+)'? (?:not|wasn't) found", take,
			  SYMPTOM_NO_SUCH_DEVICE },
			{ "Couldn't get context for ", take, SYMPTOM_CANNOT_OPEN },
			{ "ibv_open_device\\S* failed", take, SYMPTOM_CANNOT_OPEN },
			{ "FATAL: Module " RDMA_MODULE " not found", take, SYMPTOM_NO_MODULE },
			{ "^" RDMA_MODULE ": disagrees about version of symbol", take,
			  SYMPTOM_MODULE_MISMATCH },
			{ "^" RDMA_MODULE ": Unknown symbol", take, SYMPTOM_MODULE_MISMATCH },
			{ "could not insert '" RDMA_MODULE "'", take, SYMPTOM_MODULE_MISMATCH },
			{ "rdma_create_event_channel(?: failed|: No such)", take, SYMPTOM_NO_CM },
			{ "can't open UMAD port", take, SYMPTOM_NO_UMAD },
			{ "Port number \\d+ state is (?!Active)(\\w+)", take,
			  SYMPTOM_PORT_NOT_ACTIVE },
			{ "there are no active ports detected", take, SYMPTOM_PORT_NOT_ACTIVE },
			{ "(?:Got async|async error|async fatal) event\\b.*port error", take,
			  SYMPTOM_PORT_ERROR },

			/* Setting up */
			{ "can't read sgid of (index \\d+)", take, SYMPTOM_NO_GID },
			{ "Could not get local gid for gid (index \\d+)", take, SYMPTOM_NO_GID },
			{ "Couldn't (?:allocate|register) MR", take, SYMPTOM_REGISTRATION },
			{ "^failed to create mr$", take, SYMPTOM_REGISTRATION },
			{ "ibv_reg_(?:dmabuf_)?mr\\w*(?:\\(.*\\))? failed(?::? (?:with error )?([a-z ]*[a-z]))?",
			  take, SYMPTOM_REGISTRATION },
			{ "^(?:Couldn't|Unable to|Failed to) create (QP|CQ|SRQ)\\b", take,
			  SYMPTOM_NO_QUEUE },
			{ "ibv_create_(qp|cq|srq)\\w*(?:\\(.*\\))? failed", take,
			  SYMPTOM_NO_QUEUE },
			{ "Failed to modify QP .*to RTR.*timed out", take, SYMPTOM_NO_NEIGHBOUR },
			{ "Failed to modify QP (?:\\w+ )?to RTR", take, SYMPTOM_RTR },
			{ "Failed to modify QP (?:\\w+ )?to RTS", take, SYMPTOM_RTS },
			{ "ibv_modify_qp failed with (?:error|110) Connection timed out", take,
			  SYMPTOM_NO_NEIGHBOUR },
			{ "ibv_modify_qp failed with (?:error|\\d+) ([a-z ]*[a-z])", take,
			  SYMPTOM_RTR },
			{ "^(?:Failed|Unable) to create AH", take, SYMPTOM_ADDRESS_HANDLE },
			{ "ibv_create_ah\\S*(?:.*\\))? (?:for .* )?failed", take,
			  SYMPTOM_ADDRESS_HANDLE },
			{ "^Couldn't connect to (\\S+:\\d+)$", take, SYMPTOM_NO_SERVER },
			{ "^Unable to init the socket connection", take, SYMPTOM_PEER_LEFT },
			{ "^Couldn't listen to port (\\d+)", take, SYMPTOM_PORT_TAKEN },
			{ "Failed to negotiate parameters", take, SYMPTOM_OPTIONS_DIFFER },
			{ "Couldn't read remote address", take, SYMPTOM_PEER_LEFT },
			{ "Failed to exchange data between server and clients", take,
			  SYMPTOM_PEER_LEFT },
			{ "Unable to Connect the HCA's through the link", take, SYMPTOM_PEER_LEFT },
			{ "Failed to complete run_iter", take, SYMPTOM_PEER_LEFT },
			{ "^Problems with warm up", take, SYMPTOM_PEER_LEFT },
			{ "Unexpected CM event (?:bl blka )?(\\d+)", take_cm_event },
			{ "^rdma_(?:resolve|bind)_addr(?:: No such device| failed)", take_cm_event,
			  RDMA_CM_EVENT_ADDR_ERROR },
			{ "Received \\d+ times ADDR_ERROR", take_cm_event,
			  RDMA_CM_EVENT_ADDR_ERROR },
			{ "RDMA_CM_EVENT_ADDR_ERROR(?:[,;] |$)", take_cm_event,
			  RDMA_CM_EVENT_ADDR_ERROR },
			{ "RDMA_CM_EVENT_ROUTE_ERROR(?:[,;] |$)", take_cm_event,
			  RDMA_CM_EVENT_ROUTE_ERROR },
			{ "RDMA_CM_EVENT_UNREACHABLE(?:[,;] |$)", take_cm_event,
			  RDMA_CM_EVENT_UNREACHABLE },
			{ "RDMA_CM_EVENT_REJECTED()(?:[,;] (?:error|status):? (\\d+)|$)",
			  take_cm_event, RDMA_CM_EVENT_REJECTED },
			{ "_IB_GID_INDEX(?:=| set by environment to )(\\d+)", take_gid_choice },

			/* The kernel */
			{ MLX ".*Cable error, (.+)", take, SYMPTOM_CABLE_ERROR },
			{ "Detected insufficient power on the PCIe slot \\((\\w+)\\)", take,
			  SYMPTOM_SLOT_POWER },
			{ MLX ".*High temperature", take, SYMPTOM_HOT },
			{ MLX ".*synd 0x\\w+: (.+)", take, SYMPTOM_FIRMWARE },
			{ MLX ".*device's health compromised", take, SYMPTOM_FIRMWARE },
			{ MLX ".*(?:Fatal error \\d+|Internal error) detected", take,
			  SYMPTOM_FIRMWARE },
			{ MLX ".*timeout\\. Will cause a leak of a command resource", take,
			  SYMPTOM_FIRMWARE },
			{ MLX ".*Firmware over \\d+ MS in (?:pre-)?initializing state", take,
			  SYMPTOM_FIRMWARE },
			{ MLX "(?:\\S+ )?probe .*failed with error (-\\d+)", take, SYMPTOM_PROBE },
			{ MLX ".*IO_PAGE_FAULT", take, SYMPTOM_IOMMU },
			{ MLX ".*TX timeout detected", take, SYMPTOM_TX_TIMEOUT },
			{ "([rs]q_psn) overflow, masking to 24 bits", take, SYMPTOM_WIDE_PSN },
			{ "rxe.*bad ICRC from (\\S+)", take, SYMPTOM_BAD_ICRC },
			{ MLX "(?:[0-9a-f:.]{12}:? )?([^ :]+): Link (up|down)$", take_link_event },
			{ NULL },
		},
};

static bool add_completion(struct doctor *doctor, struct completions *completions, uint64_t status,
			   const struct line *line)
{
	if (status == IBV_WC_SUCCESS || status > IBV_WC_GENERAL_ERR)
		return false;
	completions->last = add_symptom(doctor, SYMPTOM_COMPLETION, status, "", line);
	return true;
}

static bool take_status(struct doctor *doctor, void *state, const struct match *match)
{
	uint64_t status = match->tag ? (uint64_t)match->tag : match_integer(match, 1);

	return add_completion(doctor, state, status, match->line);
}

static bool take_syndrome(struct doctor *doctor, void *state, const struct match *match)
{
	static const uint8_t statuses[UINT8_MAX + 1] = {
		[0x01] = IBV_WC_LOC_LEN_ERR,	[0x02] = IBV_WC_LOC_QP_OP_ERR,
		[0x04] = IBV_WC_LOC_PROT_ERR,	[0x05] = IBV_WC_WR_FLUSH_ERR,
		[0x06] = IBV_WC_MW_BIND_ERR,	[0x10] = IBV_WC_BAD_RESP_ERR,
		[0x11] = IBV_WC_LOC_ACCESS_ERR, [0x12] = IBV_WC_REM_INV_REQ_ERR,
		[0x13] = IBV_WC_REM_ACCESS_ERR, [0x14] = IBV_WC_REM_OP_ERR,
		[0x15] = IBV_WC_RETRY_EXC_ERR,	[0x16] = IBV_WC_RNR_RETRY_EXC_ERR,
		[0x22] = IBV_WC_REM_ABORT_ERR,
	};

	return add_completion(doctor, state, statuses[(uint8_t)match_hex(match, 1)], match->line);
}

static bool take_cqe_heading(struct doctor *doctor UNUSED, void *state, const struct match *match)
{
	((struct completions *)state)->cqe_line = match->line->origin.line + MLX5_CQE_LINES;
	return true;
}

/* The syndrome is byte 55 of 64. Mail may have doubled the lines. */
static bool take_cqe_line(struct doctor *doctor, void *state, const struct match *match)
{
	const struct completions *completions = state;

	return completions->cqe_line &&
	       match->line->origin.line <= completions->cqe_line + MLX5_CQE_LINES &&
	       take_syndrome(doctor, state, match);
}

static bool take_counts(struct doctor *doctor UNUSED, void *state, const struct match *match)
{
	struct symptom *symptom = ((struct completions *)state)->last;

	if (symptom && !symptom->posted.known) {
		symptom->posted = KNOWN(match_number(match, 1));
		symptom->completed = KNOWN(match_number(match, 2));
	}
	return symptom;
}

const struct text_reader completions_reader = {
	.name = "failed completions",
	.state_bytes = sizeof(struct completions),
	.patterns =
		(const struct pattern[]){
			{ "Failed status(?:[ -][a-z /-]+ \\(| )(\\d+)\\)?(?::| for) wr_id",
			  take_status },
			{ "Got completion .*?with (?:error |status=(?:\\w+\\()?)(\\d+)",
			  take_status },
			{ "error polling .* status number (\\d+)", take_status },
			{ "(?:RECV|SEND|MEMREG|LOCAL_INV) for CQE .* status .*\\((\\d+)\\)$",
			  take_status },
			{ "\\(synd 0x(\\w\\w?) vend 0x", take_syndrome },
			{ "syndrome 0x(\\w\\w?), vendor syndrome", take_syndrome },
			{ "transport retry count(?:er)? exceeded", take_status,
			  IBV_WC_RETRY_EXC_ERR },
			{ "RNR retry count(?:er)? exceeded", take_status,
			  IBV_WC_RNR_RETRY_EXC_ERR },
			{ "^cq completion failed status (\\d+)$", take_status },
			STATUS("local length error", LOC_LEN_ERR),
			STATUS("local QP operation error", LOC_QP_OP_ERR),
			STATUS("local protection error", LOC_PROT_ERR),
			STATUS("Work Request Flushed Error", WR_FLUSH_ERR),
			STATUS("bad response error", BAD_RESP_ERR),
			STATUS("local access error", LOC_ACCESS_ERR),
			STATUS("remote invalid request error", REM_INV_REQ_ERR),
			STATUS("remote access error", REM_ACCESS_ERR),
			STATUS("remote operation error", REM_OP_ERR),
			STATUS("transport retry count(?:er)? exceeded", RETRY_EXC_ERR),
			STATUS("RNR retry count(?:er)? exceeded", RNR_RETRY_EXC_ERR),
			{ "scnt=(\\d+), ccnt=(\\d+)", take_counts },
			{ "^mlx5: .*got completion with error", take_cqe_heading },
			{ "(?:dump|mlx5) error cqe", take_cqe_heading },
			{ "^[0-9a-f]{8} [0-9a-f]{6}([0-9a-f]{2}) [0-9a-f]{8} [0-9a-f]{6}[de][0-9a-f]$",
			  take_cqe_line },
			{ "00000030:(?: \\w\\w){7} (\\w\\w)(?: \\w\\w){7} [de]\\w\\b",
			  take_cqe_line },
			{ NULL },
		},
};
