#include "doctor/rdma/hosts.h"

#include <stdio.h>
#include <string.h>

/* It is in two lists: its folder's, and that of its host or of its folder's nameless hosts. */
struct filed {
	void *thing;
	uint64_t number; /* rises with each that its topic takes */
	const struct filed *next_in_folder, *next_of_host;
};

/* The key is a topic and a place. */
struct drawer {
	struct fact fact;
	const struct filed *in_folder, *of_host;
};

/* The key is a topic. */
struct filing {
	struct fact fact;
	struct fact *last; /* that near_facts() has filed */
};

static FACT_TYPE(drawer);
static FACT_TYPE(filing);

static size_t folder_length(const char *file)
{
	const char *slash = strrchr(file, '/');

	return slash ? slash - file : 0;
}

bool may_share_host(const struct origin *a, const struct origin *b)
{
	if (a->host && b->host)
		return a->host == b->host;
	return folder_length(a->file) == folder_length(b->file) &&
	       !strncmp(a->file, b->file, folder_length(a->file));
}

struct host_key host_key(const struct origin *origin, const char *name)
{
	struct host_key key;

	if (origin->host)
		snprintf(key.text, sizeof(key.text), "%s %s", name, origin->host);
	else
		snprintf(key.text, sizeof(key.text), "%s %.*s/", name,
			 (int)folder_length(origin->file), origin->file);
	return key;
}

static struct host_key folder_key(const struct origin *origin, const char *name)
{
	return host_key(&(struct origin){ .file = origin->file }, name);
}

void near_add(struct doctor *doctor, const char *topic, const struct origin *origin, void *thing)
{
	const struct filing *filing = fact_get(doctor, &filing_type, topic, NULL);
	struct drawer *folder =
		fact_get(doctor, &drawer_type, folder_key(origin, topic).text, NULL);
	struct drawer *host = fact_get(doctor, &drawer_type, host_key(origin, topic).text, NULL);
	struct filed *filed = doctor_alloc(doctor, sizeof(*filed));

	if (!filed)
		return;
	*filed = (struct filed){ thing, filing->fact.count, folder->in_folder, host->of_host };
	folder->in_folder = host->of_host = filed;
}

struct near near_begin(struct doctor *doctor, const char *topic, const struct origin *origin)
{
	static const struct drawer empty;
	const struct drawer *folder =
		fact_find(doctor, &drawer_type, folder_key(origin, topic).text) ?: &empty;

	if (!origin->host)
		return (struct near){ { folder->in_folder }, .by_folder = true };

	const struct drawer *host =
		fact_find(doctor, &drawer_type, host_key(origin, topic).text) ?: &empty;
	return (struct near){ { host->of_host, folder->of_host } };
}

void *near_next(struct near *near)
{
	const struct filed **lists = near->lists;
	bool second = lists[1] && (!lists[0] || lists[1]->number > lists[0]->number);
	const struct filed *filed = lists[second];

	if (!filed)
		return NULL;
	lists[second] = near->by_folder ? filed->next_in_folder : filed->next_of_host;
	return filed->thing;
}

struct near near_facts(struct doctor *doctor, const struct fact_type *type,
		       const struct origin *origin)
{
	struct filing *filing = fact_get(doctor, &filing_type, type->name, NULL);

	for (struct fact *fact = filing->last ? filing->last->next : fact_first(doctor, type); fact;
	     fact = fact->next) {
		near_add(doctor, type->name, &fact->origin, fact);
		filing->last = fact;
	}
	return near_begin(doctor, type->name, origin);
}
