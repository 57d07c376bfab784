#include "bench/check_script.h"

#include <stdlib.h>
#include <string.h>

#include "bench/nic_device.h"

static void share_port(struct script_stage *stage, bool shared)
{
	struct device *ours =
		container_of(stage, struct script_bench, stage)->session->near.agent.device;

	if (shared)
		nic_device_return_port(ours);
	else
		stage->port = nic_device_borrow_port(ours);
}

static bool is_ability(const char *name)
{
	return abilities_parse(name);
}

static bool step(struct script_stage *stage, uint64_t until_ns)
{
	struct end *ours = &container_of(stage, struct script_bench, stage)->session->near;

	return !end_step(ours, until_ns);
}

void script_bench_init(struct script_bench *bench, struct session *session,
		       struct script_device *device)
{
	*bench = (struct script_bench){
		.session = session,
		.stage = { .share_port = share_port,
			   .is_ability = is_ability,
			   .step = session->near.simulation ? step : NULL,
			   .device = device,
			   .longest_wait_ns = end_longest_wait_ns(&session->near),
			   .interrupted = session->config->interrupted },
	};
	snprintf(bench->captures, sizeof(bench->captures), "%s", session->config->captures ?: "");
}

static int make_capture_folder(struct script_bench *bench, struct error *err)
{
	const char *parent = getenv("TMPDIR") ?: "/tmp";

	snprintf(bench->captures, sizeof(bench->captures), "%s/linkrig-XXXXXX", parent);
	if (mkdtemp(bench->captures))
		return 0;
	*bench->captures = '\0';
	return error_from_errno(err, "cannot make a folder in %s", parent);
}

const char *script_bench_path(struct script_bench *bench, const char *extension, struct error *err)
{
	struct error name;

	if (!*bench->captures && make_capture_folder(bench, err))
		return NULL;
	error_format(&name, "%s", bench->session->check->id);
	for (char *slash; (slash = strchr(name.text, '/'));)
		*slash = '.';
	return session_text(bench->session, "%s/%s.%s", bench->captures, name.text, extension);
}

/* Returns its path, or NULL with a reason. */
static const char *write_capture(struct script_bench *bench, const struct trace *trace,
				 struct error *err)
{
	const char *path = script_bench_path(bench, "pcapng", err);

	return !path || trace_write_capture(trace, path, err) ? NULL : path;
}

/* The first check that failed in this way; NULL if that is this one. */
static const char *first_with(struct script_bench *bench, const char *symptom)
{
	for (size_t i = 0; i < bench->symptom_count; i++)
		if (!strcmp(bench->symptoms[i].text, symptom))
			return bench->symptoms[i].check;
	if (bench->symptom_count < ARRAY_SIZE(bench->symptoms))
		bench->symptoms[bench->symptom_count++] =
			(struct symptom){ session_text(bench->session, "%s", symptom),
					  bench->session->check->id };
	return NULL;
}

static struct finding locate(const struct script_check *check, const struct script_outcome *outcome)
{
	const struct script *script = check->script;

	return (struct finding){
		.summary = session_text(check->bench->session, "%s: %s", script->id,
					outcome->summary.text),
		.where = { .file = script->file, .line = KNOWN(outcome->line) },
	};
}

struct finding script_check_finding(const struct script_check *check,
				    const struct script_outcome *outcome)
{
	struct session *session = check->bench->session;
	const struct script *script = check->script;
	struct finding finding = locate(check, outcome);
	const char **evidence = finding.evidence;
	struct error err;

	finding.id = outcome->on_rule ? "rule-broken" : "step-failed";
	finding.layer = LAYER_TRANSPORT;
	finding.capture = write_capture(check->bench, &outcome->trace, &err);
	finding.repeat =
		session_text(session, "%s --only %s", session->config->command, script->id);
	finding.next = session_text(session, "Repeat it with: %s", finding.repeat);
	trace_attach(&outcome->trace, session->report, &finding);

	if (*script->rule)
		*evidence++ = session_text(session, "rule:     %s", script->rule);
	if (*script->source)
		*evidence++ = session_text(session, "source:   %s", script->source);
	*evidence++ = session_text(session, "expected: %s", outcome->expected.text);
	*evidence++ = session_text(session, "seen:     %s", outcome->seen.text);
	if (!outcome->on_rule)
		*evidence++ =
			"This step only sets up or confirms the rule, so the cause may lie elsewhere";
	if (!finding.capture)
		*evidence = session_text(session, "There is no capture: %s", err.text);
	return finding;
}

static struct conclusion conclude(const struct script_check *check,
				  const struct script_outcome *outcome)
{
	struct session *session = check->bench->session;
	const char *summary = outcome->summary.text;
	struct finding finding;

	switch (outcome->result) {
	case SCRIPT_PASSED:
		return *summary ? session_pass(session, "%s Unchecked: %s", check->check.about,
					       summary)
				: session_pass(session, "%s", check->check.about);
	case SCRIPT_WARNED:
		session_remark(session, SEVERITY_WARNING, script_check_finding(check, outcome));
		return session_pass(session, "with a warning: %s", summary);
	case SCRIPT_FAILED:
		finding = script_check_finding(check, outcome);
		finding.same_as = first_with(check->bench, outcome->symptom.text);
		if (session_fail(session, finding).result != RESULT_FAIL)
			return session_skip(session, "%s", session->stopped);
		return (struct conclusion){ RESULT_FAIL, session_text(session, "%s", summary) };
	case SCRIPT_MISTAKEN:
		finding = locate(check, outcome);
		finding.id = "script-mistake";
		finding.layer = LAYER_HOST;
		finding.next = "Correct the script";
		return session_doubt(session, finding);
	default:
		return session_skip(session, "%s", summary);
	}
}

static struct conclusion run(struct session *session)
{
	const struct script_check *check = container_of(session->check, struct script_check, check);
	struct script_outcome outcome;

	if (!session->port)
		return session_skip(session, "with --near, our end cannot send raw packets");
	if (session->port->has_faults)
		return session_skip(session, "--fault would damage the packets that it counts on");
	script_run(check->script, &check->bench->stage, &outcome);

	struct conclusion conclusion = conclude(check, &outcome);
	trace_free(&outcome.trace);
	return conclusion;
}

struct script_check script_check(struct script_bench *bench, const struct script *script)
{
	const char *about = *script->rule ? script->rule : "Every expectation is met.";

	return (struct script_check){ { script->id, about, run }, script, bench };
}
