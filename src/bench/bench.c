/* Opens the two ends, and runs the checks. */
#include "bench/bench.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "bench/check_script.h"
#include "bench/nic_device.h"
#include "bench/scripted_agent.h"
#include "bench/simulation.h"
#include "bench/soak/soak.h"

static bool matches(const char *glob, const char *id)
{
	size_t length = strlen(glob);

	if (length && glob[length - 1] == '/')
		return !strncmp(glob, id, length);
	return !fnmatch(glob, id, FNM_LEADING_DIR);
}

static bool matches_any(const char *const *globs, const char *id)
{
	while (*globs && !matches(*globs, id))
		globs++;
	return *globs;
}

/* Those of long/ take minutes on some links, so they run only when asked for. */
static bool selected(const struct bench_config *config, const char *id)
{
	if (*config->only)
		return matches_any(config->only, id);
	return config->scripts_alone || !matches("long/", id);
}

bool bench_has_check(const struct bench_config *config, const char *glob)
{
	bool found = false;

	for (const struct bench_check *check = bench_checks; check->id; check++)
		found |= !config->scripts_alone && matches(glob, check->id);
	for (size_t i = 0; i < config->scripts.count; i++)
		found |= matches(glob, config->scripts.scripts[i].id);
	return found;
}

void bench_list(const struct bench_config *config, struct report *report)
{
	for (const struct bench_check *check = bench_checks; check->id; check++)
		if (!config->scripts_alone && selected(config, check->id))
			report_add_check(report, check->id, RESULT_SKIP, check->about);
	for (size_t i = 0; i < config->scripts.count; i++) {
		struct bench_check check = script_check(NULL, &config->scripts.scripts[i]).check;

		if (selected(config, check.id))
			report_add_check(report, check.id, RESULT_SKIP, check.about);
	}
}

static const char *advice_on_losing(const struct session *session, const struct end *end)
{
	if (end->target)
		return end->target->way->advice;
	if (end->in_simulation)
		return "See that the bench calls linkrig_sim_command(), and answers each line";
	if (session->check)
		return "See whether the agent, its driver or its connection died. If it is only slow, raise --timeout";
	if (end == &session->far && !session->config->agent)
		return "Run 'linkrig run -- linkrig agent' with the same --port, to see why the twin does not start";
	return "Run the command by hand: '1 hello' should bring '@lr 1 ok ...'. If it is slow to start, raise --timeout";
}

/* An agent's last two lines may be "fault ID (LAYER): SUMMARY" and "next: ADVICE". */
static bool take_named_fault(struct session *session, const struct end *end,
			     struct finding *finding)
{
	const char *fault = end->console.noise[CONSOLE_NOISE_LINES - 2];
	const char *next = end->console.noise[CONSOLE_NOISE_LINES - 1];
	char id[64], layer_name[16];
	int summary_at = 0, advice_at = 0;

	if (sscanf(fault, "fault %63[a-z0-9/-] (%15[a-z]): %n", id, layer_name, &summary_at) != 2 ||
	    sscanf(next, "next: %n", &advice_at) == EOF || !summary_at || !advice_at)
		return false;
	for (enum layer layer = 0; layer <= LAYER_HOST; layer++)
		if (!strcmp(layer_name, layer_names[layer]))
			finding->layer = layer;
	finding->id = session_text(session, "%s", id);
	finding->summary = session_text(session, "%s", fault + summary_at);
	finding->next = session_text(session, "%s", next + advice_at);
	return true;
}

/* Stops the session if an end's agent is gone, as each is after Ctrl-C. */
static void notice_lost_end(struct session *session)
{
	const struct end *end = session->near.lost ? &session->near : &session->far;

	if (session_notice_interrupt(session))
		return;
	if (session_is_simulated(session))
		simulation_notice_failure(session);
	if (!end->lost || session->stopped)
		return;

	struct finding finding = {
		.id = end->target ? "unreachable" : "no-agent",
		.layer = LAYER_HOST,
		.summary = session_text(session, "%s%s%s", end->err.text,
					session->check ? ", in " : "",
					session->check ? session->check->id : ""),
		.next = advice_on_losing(session, end),
	};
	bool is_named = take_named_fault(session, end, &finding);

	for (int i = 0; i < CONSOLE_NOISE_LINES - (is_named ? 2 : 0); i++)
		if (*end->console.noise[i])
			finding.evidence[i] =
				session_text(session, "it printed: %s", end->console.noise[i]);
	if (is_named)
		session_fail(session, finding);
	else
		session_doubt(session, finding);
	session->stopped = end->target ? "no contact with the device" : "no contact with an agent";
}

static void describe(struct session *session, const char *name, const struct end *end,
		     const char *how)
{
	const struct identity *identity = &end->identity;

	if (!end->lost)
		how = session_text(session, "%s at %s%s, %s", identity->name,
				   ip_format(&identity->gid).text,
				   identity->software ? " (software)" : "", how);
	report_add_setting(session->report, name, how);
}

static void open_command(struct session *session, struct end *end, const char *name,
			 const char *command)
{
	if (session->config->progress)
		fprintf(session->config->progress, "Starting %s's agent...\n", end->title);
	end_open_process(end, (const char *const[]){ "/bin/sh", "-c", command, NULL });
	describe(session, name, end, session_text(session, "through: %s", command));
}

/* The first line says what is wrong, and the rest what to do. */
static void pass_on_notice(struct session *session, const char *notice)
{
	int length = strcspn(notice, "\n");

	session_remark(session, SEVERITY_WARNING,
		       (struct finding){
			       .id = "port-notice",
			       .layer = LAYER_HOST,
			       .summary = session_text(session, "%.*s", length, notice),
			       .next = session_text(session, "Choose one%s", notice + length),
		       });
}

static int open_near(struct session *session, struct error *err)
{
	const struct bench_config *config = session->config;
	struct device *device;

	if (config->near) {
		open_command(session, &session->near, "near", config->near);
		return 0;
	}

	int rc = nic_device_open(&config->port, &device, err);
	if (rc)
		return rc;
	session->port = nic_device_port(device);
	end_open_device(&session->near, device);
	describe(session, "near", &session->near,
		 session_text(session, "on port %s", session->port->name));
	if (session->port->has_faults)
		report_add_setting(session->report, "faults",
				   session_text(session, "%s at our end, with --seed %" PRIu64,
						config->port.fault, session->port->seed));
	if (*session->port->notice)
		pass_on_notice(session, session->port->notice);
	return 0;
}

static void describe_target(struct session *session)
{
	const struct target_config *config = &session->config->target;
	const char *how = config->perftest
				  ? session_text(session, "as perftest at %s", config->perftest)
			  : config->cm ? session_text(session, "by RDMA-CM at %s", config->cm)
				       : "with no agent";

	if (config->file)
		how = session_text(session, "%s, described in %s", how, config->file);
	describe(session, "device", &session->far, how);
	if (!session->far.lost && !config->about.payload.kind &&
	    !target_has_mirror(&session->target))
		report_add_setting(session->report, "payload",
				   "unchecked: it is not declared, and cannot be read back");
}

/* Its first connection may be its only one, and may tell us who it is. */
static int open_target(struct session *session, struct error *err)
{
	struct end *far = &session->far;
	struct pair pair = session_pair(session, TO_DEVICE);
	int rc = target_init(&session->target, &session->config->target, &session->near, err);

	if (rc)
		return rc;
	far->target = &session->target;
	far->identity = session->target.about.identity;
	pair.mtu = MIN(session->near.identity.mtu, far->identity.mtu ?: UINT32_MAX);
	pair.ack_timeout =
		ack_timeout_of_at_least(session_span_ns(session, session->config->timeout_ns / 20));
	if (pair_open(&pair, &session->random)) {
		far->lost = true;
		far->err = pair.err;
	}
	pair_close(&pair);
	describe_target(session);
	return 0;
}

static void open_far(struct session *session)
{
	if (session->config->agent) {
		open_command(session, &session->far, "device", session->config->agent);
		return;
	}
	if (session_is_simulated(session)) {
		end_open_simulated(&session->far);
		describe(session, "device", &session->far,
			 "in simulation: no hardware is under test");
		return;
	}
	end_open_process(&session->far, session->config->twin);
	describe(session, "device", &session->far, "the twin: no hardware is under test");
}

static struct conclusion run_check(struct session *session)
{
	session_progress(session, "...");

	struct conclusion conclusion = session->check->run(session);
	bool dead = conclusion.result == RESULT_FAIL && !session->check->needed &&
		    !link_is_alive(session);

	notice_lost_end(session);
	if (session->knows_of_interrupt && conclusion.result == RESULT_PASS)
		return (struct conclusion){ RESULT_SKIP, "interrupted" };
	if (dead && !session->stopped)
		session->stopped =
			session_text(session, "the device fell silent in %s", session->check->id);
	return conclusion;
}

static void offer_check(struct session *session, const struct bench_check *check, bool offered)
{
	struct conclusion conclusion = { RESULT_SKIP, session->stopped };
	bool wanted = offered && selected(session->config, check->id);

	session->check = check;
	if (!check->needed && matches_any(session->config->skip, check->id))
		conclusion.summary = "--skip names it";
	else if (!session->stopped && (wanted || check->needed))
		conclusion = run_check(session);
	if (wanted || conclusion.result == RESULT_FAIL)
		report_add_check(session->report, check->id, conclusion.result, conclusion.summary);
	session->check = NULL;
}

static void run_scripts(struct session *session)
{
	const struct script_set *set = &session->config->scripts;
	struct scripted_agent agent;
	struct scripted_target target;
	struct script_bench bench;

	scripted_agent_init(&agent, &session->far, session->near.identity.gid, session->mtu,
			    session->ack_timeout);
	scripted_target_init(&target, &session->target, session->mtu, session->ack_timeout);
	script_bench_init(&bench, session, session->far.target ? &target.device : &agent.device);
	for (size_t i = 0; i < set->count; i++) {
		struct script_check check = script_check(&bench, &set->scripts[i]);

		offer_check(session, &check.check, true);
	}

	struct script_check soak = soak_check(&bench);
	offer_check(session, &soak.check, session->config->soak_ns);
}

/* Scripts go last, since their wrong packets are the likeliest to wedge a device. */
static void run_checks(struct session *session)
{
	for (const struct bench_check *check = bench_checks; check->id; check++)
		offer_check(session, check, !session->config->scripts_alone);
	run_scripts(session);
	if (session->config->progress)
		fputs("\r\033[K", session->config->progress);
}

static void check_capture(struct session *session)
{
	struct error err;

	if (session->port && nic_device_check_capture(session->near.agent.device, &err))
		session_remark(
			session, SEVERITY_WARNING,
			(struct finding){
				.id = "capture-incomplete",
				.layer = LAYER_HOST,
				.summary = session_text(session, "%s", err.text),
				.next = "Make room for it, or capture fewer checks with --only",
			});
}

int bench_run(const struct bench_config *config, struct report *report, struct error *err)
{
	struct session session = { .config = config, .report = report };

	session.near = session_new_end(&session, "our end");
	session.far = session_new_end(&session, "the device");

	int rc = open_near(&session, err);
	if (rc)
		return rc;
	if (session_is_simulated(&session))
		rc = simulation_begin(&session, err);
	if (rc)
		goto close_near;
	if (!session.near.lost && target_is_given(&config->target))
		rc = open_target(&session, err);
	else if (!session.near.lost)
		open_far(&session);
	if (rc)
		goto close_near;
	notice_lost_end(&session);
	run_checks(&session);
	target_close(&session.target, report);
	if (session_is_simulated(&session))
		simulation_end(&session, selected(config, STREAM_CHECK));
	check_capture(&session);
	end_close(&session.far);
close_near:
	end_close(&session.near);
	return rc;
}
