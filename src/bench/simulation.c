#include "bench/simulation.h"

#include <inttypes.h>

#include "bench/nic_device.h"
#include "nic/nic.h"

int simulation_begin(struct session *session, struct error *err)
{
	const struct simulation *about = &session->port->simulation;
	const struct bench_config *config = session->config;

	session->near.simulation = nic_device_nic(session->near.agent.device);
	session->far.simulation = session->near.simulation;
	report_add_setting(session->report, "line",
			   session_text(session,
					"%g Gb/s, simulated in lock-step, with --seed %" PRIu64,
					about->rate_mbps / 1e3, session->port->seed));
	if (about->has_agent || config->agent || target_is_given(&config->target))
		return 0;
	return error_set(
		err, EINVAL,
		"the simulation has no agent: set its bridge's HAS_AGENT, or give --target or --agent");
}

static struct lockstep *lockstep_of(const struct session *session)
{
	return port_lockstep(nic_port(session->near.simulation));
}

void simulation_notice_failure(struct session *session)
{
	struct error err;
	int rc = lockstep_check(lockstep_of(session), &err);

	if (!rc || session->stopped)
		return;

	struct finding finding = {
		.id = "simulation-ended",
		.layer = LAYER_HOST,
		.summary = session_text(session, "%s%s%s", err.text, session->check ? ", in " : "",
					session->check ? session->check->id : ""),
		.next = "Read the end of the simulator's output",
	};
	if (rc != -EPROTO) {
		session_doubt(session, finding);
		session->stopped = "the simulation has ended";
		return;
	}
	finding.id = "stream-rule-broken";
	finding.layer = LAYER_LINK;
	finding.next = "Look at the stream's signals at that time, which is the bridge's now_ns";

	const struct bench_check *running = session->check;
	session->check = &(struct bench_check){ STREAM_CHECK };
	session_remark(session, SEVERITY_FAULT, finding);
	session->check = running;
	report_add_check(session->report, STREAM_CHECK, RESULT_FAIL, finding.summary);
	session->stopped = "the design broke a rule of the MAC's stream";
}

void simulation_end(struct session *session, bool stream_is_wanted)
{
	struct error err;

	simulation_notice_failure(session);
	if (stream_is_wanted && !session->stopped && !lockstep_check(lockstep_of(session), &err))
		report_add_check(
			session->report, STREAM_CHECK, RESULT_PASS,
			session_text(
				session,
				"no back-pressure, gap or short frame in %.3f ms of simulated time",
				(double)end_now_ns(&session->near) / NS_PER_MS));
	lockstep_finish(lockstep_of(session));
}
