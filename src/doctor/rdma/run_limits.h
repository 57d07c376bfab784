/* What could hold a perftest run back: the ports at both ends, a rate limit, and PCIe. */
#pragma once

#include "doctor/joins.h"
#include "doctor/rdma/facts.h"

/* A cluster's ends have few different rates and limits. This notes those, for the rest to use. */
void limits_survey(struct doctor *doctor);

/*
 * The port that bounds a result of `gbps`: the run's own, or else one with the rate that every end
 * that is up agrees on, or a slower one at the other end. NULL if no rate is known.
 */
const struct subject *limiting_port(struct doctor *doctor, const struct run *run, double gbps);

/* A traffic class's rate limit that is within these, or NULL. */
const struct value *limiting_rate(struct doctor *doctor, double least_gbps, double most_gbps);

/* A PCIe link whose rate is within these, or NULL. It is the port's own, if that is known. */
const struct bus_limit *limiting_bus(struct doctor *doctor, const struct run *run,
				     const struct subject *port, double least_gbps,
				     double most_gbps);
