#include "bench/soak/soak.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/whole_file.h"
#include "bench/soak/plan.h"

#define ID "soak/random"
#define RULE "Random operations complete with the right data, whatever befalls their packets."
#define SHRINKING_NS (120 * NS_PER_S)

enum { MOST_LINES_SHOWN = 40 };

/* A plan that has been played. */
struct round {
	char *text;
	struct script_set set;
	struct script_outcome outcome;
};

struct soak {
	struct script_bench *bench;
	struct session *session;
	uint64_t seed, deadline_ns;
	uint64_t rounds, operations, overlapping, bytes, rnr_naks, mishaps[MISHAPS];
	struct round latest; /* while shrinking: the simplest that failed */
	unsigned trials, repeats;
	bool cut_short; /* the shrinking */
};

static void round_free(struct round *round)
{
	trace_free(&round->outcome.trace);
	script_set_free(&round->set);
	free(round->text);
}

static int compose(const struct plan *plan, struct round *round, struct error *err)
{
	size_t length;
	FILE *out = open_memstream(&round->text, &length);

	if (out) {
		fputs("check " ID "\nrule " RULE "\n", out);
		plan_write_script(plan, out);
	}
	if (!out || fclose(out))
		return error_from_errno(err, "cannot write a script");
	return script_set_parse(&round->set, ID, round->text, length, err);
}

static void play(struct soak *soak, const struct plan *plan, struct round *round)
{
	*round = (struct round){ .outcome.result = SCRIPT_SKIPPED };
	if (!compose(plan, round, &round->outcome.summary))
		script_run(round->set.scripts, &soak->bench->stage, &round->outcome);
}

static void count(struct soak *soak, const struct plan *plan)
{
	for (unsigned i = 0; i < plan->count; i++) {
		const struct plan_operation *operation = &plan->operations[i];

		soak->operations++;
		soak->overlapping += operation->joins || operation->followed;
		soak->rnr_naks += plan_rnr_packet(operation) >= 0;
		soak->bytes += plan_bytes(plan, operation);
		for (unsigned packet = 0; packet < operation->packets; packet++)
			soak->mishaps[plan_mishap(operation, packet)]++;
	}
}

/* What the device was last given does not count: shrinking is meant to change that. */
static bool fail_alike(const struct script_outcome *one, const struct script_outcome *other)
{
	const char *text = one->symptom.text, *stimulus = strstr(text, " after ");

	return stimulus ? !strncmp(text, other->symptom.text, stimulus - text + 1)
			: !strcmp(text, other->symptom.text);
}

static bool still_fails(const struct plan *plan, void *context)
{
	struct soak *soak = context;
	struct round trial;

	soak->cut_short |= clock_now_ns() > soak->deadline_ns || *soak->bench->stage.interrupted;
	if (soak->cut_short)
		return false;
	session_progress(soak->session, "shrinking a failure: trial %u", ++soak->trials);
	play(soak, plan, &trial);

	bool failed = trial.outcome.result == SCRIPT_FAILED;
	if (!failed || !fail_alike(&trial.outcome, &soak->latest.outcome)) {
		soak->cut_short = failed && !link_is_alive(soak->session);
		round_free(&trial);
		return false;
	}
	round_free(&soak->latest);
	soak->latest = trial;
	soak->repeats++;
	return true;
}

/* Returns its path, or NULL with a reason. */
static const char *save_script(struct soak *soak, struct error *err)
{
	const char *path = script_bench_path(soak->bench, "check", err);
	struct whole_file file;

	if (!path || whole_file_open(&file, path, err))
		return NULL;
	fputs(soak->latest.text, file.out);
	return whole_file_close(&file, false, err) ? NULL : path;
}

static const char *shell_word(struct session *session, const char *word)
{
	const char *quoted = "";

	for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
		quoted = session_text(session, "%s%.*s'\\''", quoted, (int)(quote - word), word);
	return session_text(session, "'%s%s'", quoted, word);
}

static const char *listing(struct session *session, const char *script)
{
	const char *text = "script:";

	for (unsigned number = 1; *script; number++) {
		int length = strcspn(script, "\n");

		if (number > MOST_LINES_SHOWN)
			return session_text(session, "%s\n      ...", text);
		text = session_text(session, "%s\n    %4u  %.*s", text, number, length, script);
		script += length + 1;
	}
	return text;
}

static const char *history(const struct soak *soak, unsigned drawn, unsigned left)
{
	const char *caveat = soak->repeats ? "" : "; it did not fail in that way again";

	return session_text(soak->session,
			    "found:    in round %" PRIu64 " of --seed %" PRIu64
			    "; %u trials left %u of its %u operations%s",
			    soak->rounds, soak->seed, soak->trials, left, drawn,
			    soak->cut_short ? "; shrinking was cut short" : caveat);
}

static struct conclusion shrink_and_report(struct soak *soak, struct plan *plan)
{
	struct session *session = soak->session;
	unsigned drawn = plan->count;
	struct error err;

	soak->deadline_ns = clock_now_ns() + SHRINKING_NS;
	soak->cut_short = !link_is_alive(session);
	still_fails(plan, soak);
	plan_shrink(plan, still_fails, soak);

	struct script_check check = script_check(soak->bench, soak->latest.set.scripts);
	struct finding finding = script_check_finding(&check, &soak->latest.outcome);
	const char *path = finding.where.file = save_script(soak, &err);
	const char **evidence = finding.evidence;

	while (*evidence)
		evidence++;
	*evidence++ = history(soak, drawn, plan->count);
	*evidence++ = listing(session, soak->latest.text);
	if (!path)
		*evidence = session_text(session, "The script is in no file: %s", err.text);
	finding.repeat = session_text(session, "%s %s", session->config->command,
				      path ? shell_word(session, path) : "FILE");
	finding.next = session_text(session, "Repeat it with: %s", finding.repeat);
	/* The failure came before any Ctrl-C, which only ends the shrinking. */
	session_remark(session, SEVERITY_FAULT, finding);
	return (struct conclusion){ RESULT_FAIL, session_text(session, "%s",
							      soak->latest.outcome.summary.text) };
}

static struct conclusion pass(const struct soak *soak)
{
	return session_pass(
		soak->session,
		"%" PRIu64 " operations on %" PRIu64 " QPs, %" PRIu64
		" of them in flight with others; %" PRIu64 " bytes verified, through %" PRIu64
		" losses, %" PRIu64 " duplicates, %" PRIu64 " reorderings, %" PRIu64
		" bad ICRCs and %" PRIu64 " RNR NAKs",
		soak->operations, soak->rounds, soak->overlapping, soak->bytes,
		soak->mishaps[MISHAP_LOSS], soak->mishaps[MISHAP_DUPLICATE],
		soak->mishaps[MISHAP_REORDER], soak->mishaps[MISHAP_ICRC], soak->rnr_naks);
}

static struct conclusion play_rounds(struct soak *soak)
{
	const struct script_outcome *outcome = &soak->latest.outcome;
	struct session *session = soak->session;
	struct random random = { soak->seed };
	uint64_t now_ns = clock_now_ns(), end_ns = now_ns + session->config->soak_ns;
	struct plan plan;

	for (; now_ns < end_ns; now_ns = clock_now_ns()) {
		session_progress(session, "seed %" PRIu64 ": %" PRIu64 " operations, %.0f s left",
				 soak->seed, soak->operations,
				 (double)(end_ns - now_ns) / NS_PER_S);
		plan_draw(&plan, soak->bench->stage.device, &random);
		if (!plan.count)
			return session_skip(session, "the device offers no operation that fits");
		round_free(&soak->latest);
		play(soak, &plan, &soak->latest);
		soak->rounds++;
		if (session_notice_interrupt(session))
			return session_skip(session, "interrupted, after %" PRIu64 " operations",
					    soak->operations);
		if (outcome->result == SCRIPT_FAILED)
			return shrink_and_report(soak, &plan);
		if (outcome->result != SCRIPT_PASSED)
			return session_skip(session, "%s, after %" PRIu64 " operations",
					    outcome->summary.text, soak->operations);
		count(soak, &plan);
	}
	return soak->operations ? pass(soak) : session_skip(session, "it had no time for a round");
}

static struct conclusion run(struct session *session)
{
	struct script_bench *bench =
		container_of(session->check, struct script_check, check)->bench;

	if (!session->port)
		return session_skip(session, "with --near, our end cannot send raw packets");
	if (session->port->has_faults)
		return session_skip(session, "--fault would damage the packets that it counts on");
	if (!bench->stage.device->ops->verify)
		return session_skip(session, "the device has no agent to verify its memory");

	struct soak soak = { .bench = bench, .session = session, .seed = session->port->seed };
	report_add_setting(session->report, "soak",
			   session_text(session, "%g s, with --seed %" PRIu64,
					(double)session->config->soak_ns / NS_PER_S, soak.seed));

	struct conclusion conclusion = play_rounds(&soak);
	round_free(&soak.latest);
	return conclusion;
}

struct script_check soak_check(struct script_bench *bench)
{
	return (struct script_check){ { ID, RULE, run }, .bench = bench };
}
