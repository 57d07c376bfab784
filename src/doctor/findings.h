/*
 * What rules conclude. A finding can be changed until every rule has run. Then they are sorted:
 * by severity, then with the layers nearest a cause first, then in the order of their making.
 */
#pragma once

#include "doctor/facts.h"

/* What every finding of one kind shares. The strings must last: literals, or doctor_text(). */
struct diagnosis {
	const char *id; /* "rdma/port-down"; also the id of the check that it fails */
	enum severity severity;
	enum layer layer;
	const char *next;
};

/* Cites `origin`, unless it is NULL. Never returns NULL. Set `where` and the rest afterwards. */
struct finding *finding_add(struct doctor *doctor, const struct diagnosis *diagnosis,
			    const struct origin *origin, const char *summary, ...)
	PRINTF_LIKE(4, 5);

/* Quotes a line as evidence. The first citation also sets the finding's file, line and host. */
void finding_cite(struct doctor *doctor, struct finding *finding, const struct origin *origin);

/* Adds a line of evidence in the rule's own words. Lines past the twelfth are dropped. */
void finding_explain(struct doctor *doctor, struct finding *finding, const char *format, ...)
	PRINTF_LIKE(3, 4);

void finding_withdraw(struct finding *finding);

/* Withdraws `echo`, leaving its summary as a line of evidence in `cause`. */
void finding_fold(struct doctor *doctor, struct finding *cause, struct finding *echo);

/* Makes the verdict unknown, unless something fails. */
void finding_doubt(struct finding *finding);

/*
 * The next finding whose id matches the glob, or NULL. Start with `after` NULL. What one start has
 * passed over, the next skips, so an id may change only while its finding is the newest.
 */
struct finding *finding_next(struct doctor *doctor, const char *glob, struct finding *after);

/*
 * Says what was looked at and found sound, or could not be judged. There is one check for each id,
 * with its first summary. A fault of the same id fails it. With no pass and no finding graver than
 * a note, the verdict is unknown.
 */
void check_pass(struct doctor *doctor, const char *id, const char *summary, ...) PRINTF_LIKE(3, 4);
void check_skip(struct doctor *doctor, const char *id, const char *summary, ...) PRINTF_LIKE(3, 4);
