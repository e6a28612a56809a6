// SPDX-License-Identifier: GPL-2.0-only
/*
 * A line has many rows: its code may be in pieces, and the compiler may have copied it. A probe
 * must be on each copy and on no later piece, and only the flow of the code tells them apart.
 *
 * A row starts a run if the code can get there without passing another row of the line: from the
 * function's entry, or from an earlier line if the rows are in the source's order. A further one
 * does if it is in a loop of several lines that has no start yet, as the step of a "for" is.
 */
#include "kernel/ksyms.h"
#include "process/dwarf/search.h"

/* A point is a statement's row or an instruction. An address's rows come before its instruction. */
struct point {
	u64 address; /* first, for by_leading_address() */
	struct line_row *row;
	u64 target; /* of a jump, or 0 */
	enum arch_flow flow;
	bool is_orphan; /* nothing is known to lead here; a switch or an exception may */
	bool is_joined; /* a jump from above leads here */
	bool is_seen;
};

struct flow {
	vec(struct point) points;
	vec(struct point *) waiting;
	struct body *body;
	const struct line_row *line;
	/* A call may never return, and what follows it then belongs to whoever jumps there. */
	bool doubts_calls;
};

static int by_place(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	if (a->address != b->address)
		return compare(a->address, b->address);
	return compare(!a->row, !b->row) ?: compare(a->row, b->row);
}

static struct point *point_at(struct flow *flow, u64 address)
{
	struct point *p = vec_search(&flow->points, &address, by_leading_address);

	while (p && p > flow->points.items && p[-1].address == address)
		p--;
	return p;
}

static bool goes_on(const struct point *p)
{
	return p->flow == FLOW_ON || p->flow == FLOW_CALL || p->flow == FLOW_BRANCH;
}

/* If the file lacks the code, the rows follow each other, and so a line starts at its first. */
static void instructions_add(struct flow *flow, const struct code_range *range)
{
	struct dwarf_file *f = flow->body->file;
	const struct dwarf_section *s = dwarf_section_at(f, range->start);
	u64 size = min(range->end, s->address + s->size) - range->start;
	u64 offset = s->offset && !f->error ? s->offset + range->start - s->address : 0;
	instruction_list code __cleanup(vec_free) = {};

	dwarf_fail(f, arch_decode_range(f->code->header.e_machine, f->code->fd, offset,
					range->start, size, &code));
	vec_for_each(i, &code) {
		struct point p = { i->address, .flow = i->flow };

		/* A module's jump to another section leads to the next instruction until it is loaded. */
		if ((i->flow == FLOW_BRANCH || i->flow == FLOW_JUMP) &&
		    !(f->relocator && i->target == i->address + i->length))
			p.target = i->target;
		if (entry_step(f, 0))
			dwarf_fail(f, vec_add(&flow->points, p));
	}
}

static void flow_read(struct flow *flow)
{
	struct body *b = flow->body;

	vec_for_each(range, &b->ranges)
		if (!range->copy)
			instructions_add(flow, range);
	vec_for_each(row, &b->rows)
		if (row->is_statement)
			dwarf_fail(b->file, vec_add(&flow->points,
						    (struct point){ row->address, .row = row }));
	vec_sort(&flow->points, by_place);
	vec_for_each(p, &flow->points)
		p->is_orphan = p > flow->points.items && !goes_on(p - 1);
	vec_for_each(p, &flow->points) {
		struct point *to = p->target ? point_at(flow, p->target) : NULL;

		if (to) {
			to->is_orphan = false;
			to->is_joined |= to > p;
		}
	}
}

static bool is_of_copy(const struct flow *flow, const struct line_row *row)
{
	return row && row->is_statement && row->copy == flow->line->copy &&
	       streq(row->file, flow->line->file);
}

static bool is_of_line(const struct flow *flow, const struct line_row *row)
{
	return is_of_copy(flow, row) && row->line == flow->line->line;
}

static void point_reach(struct flow *flow, struct point *p)
{
	if (!p || p->is_seen || !entry_step(flow->body->file, 0))
		return;
	p->is_seen = true;
	dwarf_fail(flow->body->file, vec_add(&flow->waiting, p));
}

static void successors_reach(struct flow *flow, struct point *p)
{
	if (goes_on(p) && p + 1 < flow->points.items + flow->points.count &&
	    !(flow->doubts_calls && p->flow == FLOW_CALL && p[1].is_joined))
		point_reach(flow, p + 1);
	if (p->target)
		point_reach(flow, point_at(flow, p->target));
	if (p->flow != FLOW_SWITCH && p->flow != FLOW_COMPUTED)
		return;
	vec_for_each(other, &flow->points)
		if (other->is_orphan)
			point_reach(flow, other);
}

/* Goes on from what has been reached, as far as the line's starts, or as far as any of its rows. */
static void flood(struct flow *flow, bool stops_at_pieces)
{
	while (flow->waiting.count) {
		struct point *p = flow->waiting.items[--flow->waiting.count];

		if (!is_of_line(flow, p->row) || !(stops_at_pieces || p->row->starts_run))
			successors_reach(flow, p);
	}
}

/* Returns whether any row of the line can be reached. */
static bool first_starts_mark(struct flow *flow)
{
	bool is_ordered = body_marks_statements(flow->body), any = false;

	vec_for_each(p, &flow->points)
		p->is_seen = false;
	point_reach(flow, point_at(flow, flow->body->copies.items->start));
	vec_for_each(p, &flow->points)
		if (is_ordered && is_of_copy(flow, p->row) && p->row->line < flow->line->line)
			point_reach(flow, p);
	flow->doubts_calls = true;
	flood(flow, true);
	flow->doubts_calls = false;
	vec_for_each(p, &flow->points)
		if (p->is_seen && is_of_line(flow, p->row))
			any = p->row->starts_run = true;
	return any;
}

static bool starts_turn(struct flow *flow, struct point *piece)
{
	vec_for_each(p, &flow->points)
		p->is_seen = false;
	successors_reach(flow, piece);
	flood(flow, false);
	if (!piece->is_seen)
		return false;
	vec_for_each(p, &flow->points) {
		bool is_other_line = p->is_seen && is_of_copy(flow, p->row) &&
				     !is_of_line(flow, p->row);

		p->is_seen = false;
		if (is_other_line)
			point_reach(flow, p);
	}
	flood(flow, true);
	return piece->is_seen;
}

/* A "while" may begin with a jump to its test, which then starts that run as well as the others. */
static bool runs_into_start(struct flow *flow, struct point *p)
{
	const struct point *from = p, *end = flow->points.items + flow->points.count;

	for (size_t n = 0; n < flow->points.count; n++) {
		if (p->flow == FLOW_JUMP)
			p = point_at(flow, p->target);
		else
			p = p->flow == FLOW_ON && p + 1 < end ? p + 1 : NULL;
		if (!p || p == from || (p->row && !is_of_line(flow, p->row)))
			return false;
		if (p->row && p->row->starts_run)
			return true;
	}
	return false;
}

static void line_runs_choose(struct flow *flow, struct line_row *first)
{
	size_t count = 0;

	flow->line = first;
	vec_for_each(row, &flow->body->rows)
		if (is_of_line(flow, row) && count++)
			row->is_asked = false;
	if (count > 1 && !flow->points.count)
		flow_read(flow);
	if (count == 1 || !first_starts_mark(flow))
		first->starts_run = true;
	if (count == 1)
		return;
	vec_for_each(p, &flow->points)
		if (is_of_line(flow, p->row) && !p->row->starts_run && starts_turn(flow, p))
			p->row->starts_run = p->row->is_in_loop = true;
	vec_for_each(p, &flow->points)
		if (is_of_line(flow, p->row) && p->row->starts_run && runs_into_start(flow, p))
			p->row->starts_run = false;
}

void runs_choose(struct body *b)
{
	struct flow flow = { .body = b };

	vec_for_each(row, &b->rows)
		if (row->is_asked && !b->file->error)
			line_runs_choose(&flow, row);
	vec_free(&flow.points);
	vec_free(&flow.waiting);
}
