// SPDX-License-Identifier: GPL-2.0
/* Which plots the report has. */
#include <string.h>

#include "cli/growth.h"
#include "cli/html.h"
#include "cli/report.h"
#include "cli/verdict.h"

static void plot_traffic(const struct backdrop *backdrop, json_object *port, json_object *history)
{
	bool in_bytes = counter_of(port, "tx_bytes");
	struct plot plot = { in_bytes ? "Traffic" : "Packets", port };

	plot_add(&plot, history,
		 series_of(history, as_place(port), in_bytes ? "tx_bytes" : "tx_packets"), "sent",
		 0);
	plot_add(&plot, history,
		 series_of(history, as_place(port), in_bytes ? "rx_bytes" : "rx_packets"),
		 "received", 1);
	if (plot.count)
		draw_plot(backdrop, &plot);
}

static void plot_port(const struct backdrop *backdrop, json_object *port, json_object *history,
		      json_object *findings)
{
	CLEANUP(freep) const struct sign_family **families = families_for(findings);
	json_object *series;

	html("<h3>%s <small>%s, %s, %s</small></h3>\n", as_place(port), text_of(port, "driver"),
	     text_of(port, "link_layer"), as_bit_rate(field(port, "rate_bps"), 1));
	plot_traffic(backdrop, port, history);

	for (size_t i = 0; families[i]; i++) {
		struct plot plot = { families[i]->title, port };

		for_each_row(series, field(history, "series"))
			if (is_about(series, port) &&
			    family_of(text_of(series, "counter")) == families[i])
				plot_add(&plot, history, series, text_of(series, "counter"),
					 plot.count);
		if (!plot_is_flat(&plot))
			draw_plot(backdrop, &plot);
	}
}

/* A job looks the same in every plot. */
static struct plot plot_of_jobs(json_object *plotted, const char *title, const char *counter,
				const char *unless_known)
{
	struct plot plot = { title };
	json_object *entry;
	size_t look = 0;

	for_each_row(entry, plotted) {
		json_object *job = field(entry, "job"), *history = field(entry, "history"), *series;

		if (!job)
			continue;
		series = series_of(history, text_of(job, "job"), counter);
		if (highest_point(field(series, "peak")) > 0 &&
		    !(unless_known && counter_of(job, unless_known)))
			plot_add(&plot, history, series, text_of(job, "job"), look);
		look++;
	}
	return plot;
}

static void plot_jobs(const struct backdrop *backdrop, json_object *plotted)
{
	static const char *const measures[][3] = {
		{ "Sent", "tx_bytes" },
		{ "Received", "rx_bytes" },
		{ "Packets sent", "tx_packets", "tx_bytes" },
		{ "Packets received", "rx_packets", "rx_bytes" },
		{ "Atomics issued", "tx_atomics" },
		{ "Atomics received", "rx_atomics" },
		{ "Registrations", "registrations" },
		{ "Failed registrations", "failed_registrations" },
		{ "Registered memory", "live_bytes" },
	};
	bool begun = false;

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		struct plot plot =
			plot_of_jobs(plotted, measures[i][0], measures[i][1], measures[i][2]);

		if (plot_is_flat(&plot))
			continue;
		if (!begun)
			html("<h3>Jobs <small>on all ports</small></h3>\n");
		begun = true;
		draw_plot(backdrop, &plot);
	}
}

void write_plots(json_object *answers, const struct backdrop *backdrop)
{
	json_object *plotted = field(answers, "plotted"), *entry;
	int64_t step_us;

	html("<h2>Plots</h2>\n");
	if (!length_of(plotted)) {
		html("<p>History has no samples from this time.</p>\n");
		return;
	}

	step_us = grid_of(field(json_object_array_get_idx(plotted, 0), "history")).step_us;
	html("<p class=faint>A line is the mean over %s%s. Findings are shaded, and time without "
	     "history is hatched.</p>\n",
	     step_us < US_PER_SEC ? as_text("%g s", (double)step_us / US_PER_SEC) :
				    as_length(step_us),
	     step_us > US_PER_SEC ? ", and its faint twin the peak" : "");
	for_each_row(entry, plotted)
		if (field(entry, "port"))
			plot_port(backdrop, field(entry, "port"), field(entry, "history"),
				  field(field(answers, "why"), "findings"));
	plot_jobs(backdrop, plotted);
}
