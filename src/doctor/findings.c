#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "doctor/internal.h"

struct conclusion {
	struct fact fact;
	struct finding finding;
	bool withdrawn, doubt;
};

struct outcome {
	struct fact fact;
	enum result result;
	const char *summary;
	bool has_finding;
};

/* Where the search for the first finding of a glob, which is the key, may start. */
struct bookmark {
	struct fact fact;
	struct fact *from;
};

static FACT_TYPE(bookmark);
static FACT_TYPE(conclusion);
static FACT_TYPE(outcome);

/* A fault in one of these shows as faults in those after it. */
static const enum layer causes_first[] = {
	LAYER_PHYSICAL, LAYER_LINK,	   LAYER_DEVICE,    LAYER_HOST,
	LAYER_NETWORK,	LAYER_TRANSACTION, LAYER_TRANSPORT,
};

static struct conclusion *conclusion_of(struct finding *finding)
{
	return container_of(finding, struct conclusion, finding);
}

struct finding *finding_add(struct doctor *doctor, const struct diagnosis *diagnosis,
			    const struct origin *origin, const char *summary, ...)
{
	struct conclusion *conclusion = fact_add(doctor, &conclusion_type, NULL, NULL);
	va_list arguments;

	va_start(arguments, summary);
	conclusion->finding = (struct finding){
		.id = diagnosis->id,
		.severity = diagnosis->severity,
		.layer = diagnosis->layer,
		.next = diagnosis->next,
		.summary = doctor_vtext(doctor, summary, arguments),
	};
	va_end(arguments);
	if (origin)
		finding_cite(doctor, &conclusion->finding, origin);
	return &conclusion->finding;
}

void finding_explain(struct doctor *doctor, struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *text = doctor_vtext(doctor, format, arguments);
	va_end(arguments);

	for (size_t i = 0; i < ARRAY_SIZE(finding->evidence); i++) {
		if (!finding->evidence[i])
			finding->evidence[i] = text;
		if (!strcmp(finding->evidence[i], text))
			return;
	}
}

void finding_cite(struct doctor *doctor, struct finding *finding, const struct origin *origin)
{
	struct where *where = &finding->where;

	if (!origin->file)
		return;
	if (!where->file) {
		where->file = origin->file;
		where->host = where->host ?: origin->host;
		where->line = (struct optional){ origin->line != 0, origin->line };
	}
	if (!origin->quote)
		return;
	if (!strcmp(where->file, origin->file))
		finding_explain(doctor, finding, "%s", origin->quote);
	else
		finding_explain(doctor, finding, "%s (%s:%" PRIu64 ")", origin->quote, origin->file,
				origin->line);
}

void finding_withdraw(struct finding *finding)
{
	conclusion_of(finding)->withdrawn = true;
}

void finding_fold(struct doctor *doctor, struct finding *cause, struct finding *echo)
{
	finding_withdraw(echo);
	cause->severity = MIN(cause->severity, echo->severity);
	finding_explain(doctor, cause, "also: %s", echo->summary);
}

void finding_doubt(struct finding *finding)
{
	conclusion_of(finding)->doubt = true;
}

struct finding *finding_next(struct doctor *doctor, const char *glob, struct finding *after)
{
	struct bookmark *mark = after ? NULL : fact_get(doctor, &bookmark_type, glob, NULL);
	struct fact *fact = after ? conclusion_of(after)->fact.next
				  : mark->from ?: fact_first(doctor, &conclusion_type);

	for (; fact; fact = fact->next) {
		struct conclusion *conclusion = container_of(fact, struct conclusion, fact);

		if (mark)
			mark->from = fact;
		if (!conclusion->withdrawn && !fnmatch(glob, conclusion->finding.id, 0))
			return &conclusion->finding;
	}
	return NULL;
}

static PRINTF_LIKE(4, 0) void add_check(struct doctor *doctor, const char *id, enum result result,
					const char *summary, va_list arguments)
{
	struct outcome *outcome = fact_get(doctor, &outcome_type, id, NULL);

	if (outcome->summary && outcome->result <= result)
		return;
	outcome->result = result;
	outcome->summary = doctor_vtext(doctor, summary, arguments);
}

void check_pass(struct doctor *doctor, const char *id, const char *summary, ...)
{
	va_list arguments;

	va_start(arguments, summary);
	add_check(doctor, id, RESULT_PASS, summary, arguments);
	va_end(arguments);
}

void check_skip(struct doctor *doctor, const char *id, const char *summary, ...)
{
	va_list arguments;

	va_start(arguments, summary);
	add_check(doctor, id, RESULT_SKIP, summary, arguments);
	va_end(arguments);
}

/* The gravest finding of each id speaks for its check. A note judges nothing. */
static void set_check(struct doctor *doctor, struct finding *finding)
{
	if (finding->severity == SEVERITY_NOTE)
		return;

	struct outcome *outcome = fact_get(doctor, &outcome_type, finding->id, NULL);
	if (outcome->has_finding)
		return;
	outcome->has_finding = true;
	outcome->result = finding->severity == SEVERITY_FAULT ? RESULT_FAIL : RESULT_PASS;
	outcome->summary =
		finding->severity == SEVERITY_FAULT ? finding->summary : "with a warning";
	finding->check = finding->id;
}

static void report_findings(struct doctor *doctor, enum severity severity, enum layer layer)
{
	facts_for_each(doctor, conclusion, conclusion) {
		struct finding *finding = &conclusion->finding;

		if (conclusion->withdrawn || finding->severity != severity ||
		    finding->layer != layer)
			continue;
		if (conclusion->doubt) {
			report_add_doubt(doctor->report, finding);
		} else {
			set_check(doctor, finding);
			report_add_finding(doctor->report, finding);
		}
	}
}

void findings_report(struct doctor *doctor)
{
	for (enum severity severity = SEVERITY_FAULT; severity <= SEVERITY_NOTE; severity++)
		for (size_t i = 0; i < ARRAY_SIZE(causes_first); i++)
			report_findings(doctor, severity, causes_first[i]);
	facts_for_each(doctor, outcome, outcome)
		report_add_check(doctor->report, outcome->fact.key, outcome->result,
				 outcome->summary);
}
