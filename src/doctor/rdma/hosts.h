/*
 * Which evidence may come from one host. A cluster's output holds thousands of hosts, so a rule
 * that joins the facts of one finds them here, and does not walk them all.
 */
#pragma once

#include "doctor/facts.h"

/* Whether nothing says that they are from different hosts: a prompt, or else the folder. */
bool may_share_host(const struct origin *a, const struct origin *b);

/* A key for a fact of which each host has its own. */
struct host_key {
	char text[512];
} host_key(const struct origin *origin, const char *name);

/* Files anything that lasts under a short topic, and where it was seen. */
void near_add(struct doctor *doctor, const char *topic, const struct origin *origin, void *thing);

/* A walk over what a topic holds that may share a host with an origin, the latest first. */
struct near {
	const struct filed *lists[2];
	bool by_folder;
};

struct near near_begin(struct doctor *doctor, const char *topic, const struct origin *origin);
void *near_next(struct near *near); /* NULL at the end */

/* The same over the facts of one type, each at its own origin. They need no filing. */
struct near near_facts(struct doctor *doctor, const struct fact_type *type,
		       const struct origin *origin);
