#include "bench/session.h"

#include <inttypes.h>

const char *const direction_names[DIRECTIONS] = { "to the device", "from the device" };

static void attribute(struct session *session, struct finding *finding, enum severity severity)
{
	finding->severity = severity;
	finding->check = session->check ? session->check->id : NULL;
	if (*session->far.identity.name)
		finding->where.device = session_text(session, "%s", session->far.identity.name);
}

void session_remark(struct session *session, enum severity severity, struct finding finding)
{
	attribute(session, &finding, severity);
	report_add_finding(session->report, &finding);
}

bool session_notice_interrupt(struct session *session)
{
	if (!*session->config->interrupted)
		return false;
	if (!session->knows_of_interrupt) {
		struct finding finding = {
			.id = "interrupted",
			.layer = LAYER_HOST,
			.summary = session->check ? session_text(session, "interrupted, in %s",
								 session->check->id)
						  : "interrupted",
			.next = "Run it again, to the end",
		};

		attribute(session, &finding, SEVERITY_WARNING);
		report_add_doubt(session->report, &finding);
	}
	session->knows_of_interrupt = true;
	session->stopped = "interrupted";
	return true;
}

struct conclusion session_fail(struct session *session, struct finding finding)
{
	if (session_notice_interrupt(session))
		return (struct conclusion){ RESULT_SKIP, session->stopped };
	session_remark(session, SEVERITY_FAULT, finding);
	return (struct conclusion){ RESULT_FAIL, finding.summary };
}

struct conclusion session_doubt(struct session *session, struct finding finding)
{
	if (session_notice_interrupt(session))
		return (struct conclusion){ RESULT_SKIP, session->stopped };
	attribute(session, &finding, SEVERITY_WARNING);
	report_add_doubt(session->report, &finding);
	return (struct conclusion){ RESULT_SKIP, finding.summary };
}

struct conclusion session_skip_marked(struct session *session, struct optional mark,
				      const char *reason)
{
	if (!mark.known)
		return (struct conclusion){ RESULT_SKIP, reason };
	return session_doubt(
		session,
		(struct finding){
			.id = "mark-unjudged",
			.layer = LAYER_DEVICE,
			.summary = session_text(session, "the mark of %s is unjudged: %s",
						session->check->id, reason),
			.next = "Add that to the agent, or take the mark out of the profile",
		});
}

struct conclusion session_abort(struct session *session, const struct pair *pair)
{
	struct finding finding = {
		.id = "command-failed",
		.layer = LAYER_DEVICE,
		.summary = session_text(session, "%s", pair->err.text),
		.next = "Read the log of that end's driver or firmware",
	};

	/* An end that is lost is reported once, by whoever runs the checks. */
	if (pair->rc == -EOPNOTSUPP || pair->culprit->lost)
		return (struct conclusion){ RESULT_SKIP, finding.summary };
	if (pair->culprit == &session->far)
		return session_fail(session, finding);
	finding.layer = LAYER_HOST;
	return session_doubt(session, finding);
}

struct pair session_pair(struct session *session, enum direction requests)
{
	return (struct pair){
		.requester.end = requests == TO_DEVICE ? &session->near : &session->far,
		.responder.end = requests == TO_DEVICE ? &session->far : &session->near,
		.service = AGENT_RC,
		.mtu = session->mtu,
		.ack_timeout = session->ack_timeout,
	};
}

static const char *target_lacks(const struct session *session, const struct pair *pair,
				enum agent_operation operation)
{
	bool device_requests = pair->requester.end->target;

	if (operation_is_atomic(operation) || (device_requests && operation == AGENT_READ))
		return "only an agent could tell the result";
	if (device_requests && !session->port)
		return "with --near, our end cannot watch for the device's bytes";
	if (!session->far.identity.memory_bytes && !session->check->needed)
		return "no region of the device is known";
	return NULL;
}

const char *session_lacks(struct session *session, const struct pair *pair,
			  enum agent_operation operation)
{
	enum ability ability;
	const struct end *end = pair_lacks(pair, operation, &ability);

	if (end)
		return session_text(session, "%s lacks '%s'", end->title, ability_names[ability]);
	return session->far.target ? target_lacks(session, pair, operation) : NULL;
}

const char *session_describe_counters(struct session *session, const struct end *end,
				      const struct device_counters *counters)
{
	const char *text = NULL;

	for (int i = 0; i < COUNTER_COUNT; i++) {
		if (!counters->known[i] || (!counters->value[i] && i > COUNTER_RECEIVED))
			continue;
		text = session_text(session, "%s%s %s %" PRIu64, text ? text : end->title,
				    text ? "," : " counted:", counter_names[i], counters->value[i]);
	}
	return text;
}

const char *session_next(struct session *session, const char *advice)
{
	return session_text(session, "%s. To repeat it alone, add --only %s%s", advice,
			    session->check->id, session->config->near ? "" : " --pcap FILE");
}

void session_progress(struct session *session, const char *format, ...)
{
	FILE *out = session->config->progress;
	char detail[64];
	va_list arguments;

	if (!out)
		return;
	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	fprintf(out, "\r%s %s\033[K", session->check->id, detail);
}

struct end session_new_end(const struct session *session, const char *title)
{
	return (struct end){ .title = title,
			     .timeout_ns = session->config->timeout_ns,
			     .interrupted = session->config->interrupted };
}
