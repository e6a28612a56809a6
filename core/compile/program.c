// SPDX-License-Identifier: GPL-2.0-only
/*
 * A probe's program: switches, scope, exclusion, filter, thinning, fields,
 * output. Past the scope, each way out adds one to exactly one counter.
 */
#include "base/limits.h"
#include "compile/emitter.h"
#include "kernel/arch.h"

#define STACK_SIZE 512
/* On the stack, each field that can fail doubles the verifier's paths. */
#define FAILING_FIELDS_ON_STACK 4

void emit_cpu_state(struct emitter *e, enum reg to)
{
	load(&e->code, 8, to, FP, e->cpu_state);
}

void emit_count(struct emitter *e, enum counter counter)
{
	struct code *c = &e->code;
	int offset = (int)counter * 8;

	/* The kernel keeps the other kinds from being nested or preempted. */
	if (e->plan->hook == HOOK_FENTRY || e->plan->hook == HOOK_UPROBE) {
		set(c, R1, 1);
		atomic(c, BPF_ADD, COUNTS, offset, R1);
		return;
	}
	load(c, 8, R1, COUNTS, offset);
	alu_imm(c, BPF_ADD, R1, 1);
	store(c, 8, COUNTS, offset, R1);
}

void sizes_plan(struct emitter *e)
{
	const struct plan *plan = e->plan;
	const struct actions *a = &plan->def->actions;

	e->string_max = a->aggregate ? LIMIT_KEY_STRING : LIMIT_STRING;
	e->fixed_size = a->aggregate ? (int)table_key_size(plan) : plan->layout.size;
	e->capacity = a->aggregate ? e->fixed_size - (a->aggregate == AGGREGATE_HIST ? 8 : 0) :
				     TRACEFS_RECORD_MAX - HEADER;
	if (plan->layout.takes_extra)
		e->capacity -= sizeof(struct tracefs_extra) + TRACEFS_EXTRA_MAX;
}

static void frame_plan(struct emitter *e)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;
	int failing = 0;

	e->cpu = frame_alloc(c, 8);
	e->cpu_state = frame_alloc(c, 8);
	e->word = frame_alloc(c, 8);
	e->operand = frame_alloc(c, 8);
	e->work = frame_alloc(c, 24);
	e->entry = frame_alloc(c, plan_needs_entry(plan) ? entry_size(plan) : 0);
	e->short_text = frame_alloc(c, plan->filter ? SHORT_TEXT : 0);

	sizes_plan(e);
	for (size_t i = 0; i < plan->layout.field_count; i++) {
		failing += value_can_fail(&plan->stored[i]);
		e->in_slot |= plan->stored[i].field.shape > SHAPE_CHARS;
	}
	e->in_slot |= failing > FAILING_FIELDS_ON_STACK || plan->layout.takes_extra ||
		      filter_needs_slot(plan->filter) ||
		      c->frame_size + HEADER + e->fixed_size > STACK_SIZE;
	e->record = frame_alloc(c, e->in_slot ? 0 : HEADER + e->fixed_size);
}

static void emit_per_cpu(struct code *c, enum reg to, int fd, size_t offset, size_t size)
{
	map_address(c, to, fd, offset);
	alu(c, BPF_MOV, R1, R0);
	alu_imm(c, BPF_LSH, R1, __builtin_ctzl(size));
	alu(c, BPF_ADD, to, R1);
}

static void emit_cpu(struct emitter *e, label nothing)
{
	struct code *c = &e->code;

	call(c, BPF_FUNC_get_smp_processor_id);
	jump_if_imm(c, BPF_JGE, R0, e->mount->cpu_count, nothing);
	if (!e->mount->outlet.kfunc || e->plan->def->actions.one_cpu)
		store(c, 4, FP, e->cpu, R0);
	emit_per_cpu(c, COUNTS, e->maps->state_fd, offsetof(struct probe_state, cpus),
		     sizeof(struct counters));
	emit_per_cpu(c, R2, e->mount->shared.fd, offsetof(struct mount_state, cpus),
		     sizeof(struct cpu_state));
	store(c, 8, FP, e->cpu_state, R2);
}

static void emit_switches(struct emitter *e, label outside)
{
	const struct actions *a = &e->plan->def->actions;
	struct code *c = &e->code;

	map_address(c, R1, e->maps->state_fd, 0);
	load(c, 4, R1, R1, offsetof(struct probe_state, off));
	jump_if_imm(c, BPF_JNE, R1, 0, outside);
	if (a->one_cpu) {
		load(c, 4, R1, FP, e->cpu);
		jump_if_imm(c, BPF_JNE, R1, (s32)a->cpu, outside);
	}
}

static void emit_slot_claim(struct emitter *e, label none)
{
	struct code *c = &e->code;
	label claimed = label_new(c);

	for (int i = 0; i < SLOTS; i++) {
		store_imm(c, 4, FP, e->word, i);
		map_handle(c, R1, e->mount->slots_fd);
		lea(c, R2, FP, e->word);
		call(c, BPF_FUNC_map_lookup_elem);
		jump_if_imm(c, BPF_JEQ, R0, 0, none);
		set(c, R1, 1);
		atomic(c, BPF_XCHG, R0, offsetof(struct slot, claimed), R1);
		jump_if_imm(c, i + 1 < SLOTS ? BPF_JEQ : BPF_JNE, R1, 0,
			    i + 1 < SLOTS ? claimed : none);
	}
	label_here(c, claimed);
	lea(c, RECORD, R0, offsetof(struct slot, record));
	store_imm(c, 8, RECORD, IN_SLOT(cursor), e->plan->layout.size);
}

/* Whether every byte of the fixed part is written on every path. */
static bool fields_cover_all(const struct emitter *e)
{
	const struct layout *l = &e->plan->layout;

	for (size_t i = 0; i < l->field_count; i++)
		if (l->fields[i].size != 8 || value_can_fail(&e->plan->stored[i]))
			return false;
	return !e->plan->def->actions.aggregate;
}

static void emit_fields(struct emitter *e, bool for_filter)
{
	const struct plan *plan = e->plan;

	for (size_t i = 0; i < plan->layout.field_count; i++)
		if (filter_reads_field(plan->filter, (int)i) == for_filter)
			emit_field(e, &plan->stored[i]);
}

void emit_selection(struct emitter *e, label filtered, label skipped)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;

	if (!fields_cover_all(e))
		emit_fields_clear(e, e->fixed_size);
	emit_fields(e, true);
	if (plan->filter)
		emit_filter(e, plan->filter, filtered);
	if (plan->operand.field.type) {
		emit_integer(e, &plan->operand, filtered);
		emit_extend(c, plan->operand.field.size, plan->operand.field.is_signed);
		store(c, 8, FP, e->operand, R0);
	}
	emit_thinning(e, skipped);
	emit_fields(e, false);
}

static void emit_record(struct emitter *e, label lost)
{
	const struct layout *l = &e->plan->layout;
	struct code *c = &e->code;

	if (e->plan->hook == HOOK_KPROBE) {
		emit_site(e);
		store(c, 8, RECORD, IN_HEADER(site), R0);
	} else {
		store_imm(c, 8, RECORD, IN_HEADER(site), 0);
	}
	if (l->has_caller) {
		load(c, 8, R0, CONTEXT, ARCH_IP);
		store(c, 8, RECORD, HEADER + l->caller, R0);
	}
	emit_submit(e, lost);
}

static void emit_trigger(struct emitter *e)
{
	if (!e->plan->def->actions.stop)
		return;
	map_address(&e->code, R1, e->mount->shared.fd, 0);
	store_imm(&e->code, 4, R1, offsetof(struct mount_state, stopped), true);
	emit_doorbell(e);
}

/* From the filter on. Falls through with the record still claimed. */
static void emit_hit(struct emitter *e)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;
	label filtered = label_new(c), skipped = label_new(c), lost = label_new(c);
	label done = label_new(c);

	emit_selection(e, filtered, skipped);
	if (plan->def->actions.aggregate)
		emit_aggregate(e);
	else
		emit_record(e, lost);
	emit_count(e, COUNT_RECORDED);
	emit_trigger(e);
	jump(c, done);

	label_here(c, lost);
	emit_count(e, COUNT_LOST);
	emit_cpu_count(e, IN_CPU(lost));
	emit_limit_refund(e);
	/* A record can be too big for a ring that is empty, and so wakes nobody. */
	if (plan->def->actions.stop)
		emit_trigger(e);
	else if (e->in_slot && e->mount->outlet.ring_size <= 2UL * TRACEFS_RECORD_MAX)
		emit_doorbell(e);
	jump(c, done);
	label_here(c, skipped);
	emit_count(e, COUNT_SKIPPED);
	jump(c, done);
	label_here(c, filtered);
	emit_count(e, COUNT_FILTERED);
	label_here(c, done);
}

static void emit_program(struct emitter *e)
{
	const struct plan *plan = e->plan;
	bool runs = plan->def->actions.run_object;
	struct code *c = &e->code;
	label nothing = label_new(c), done = label_new(c);
	label early[COUNTERS];

	for (int i = 0; i < COUNTERS; i++)
		early[i] = label_new(c);
	alu(c, BPF_MOV, CONTEXT, R1);
	/* The verifier of 6.12 WARNs if paths that it merges differ in stack depth. */
	store_imm(c, 8, FP, -c->frame_size, 0);
	emit_cpu(e, nothing);
	if (plan_needs_entry(plan))
		emit_entry_take(e);
	emit_switches(e, done);
	emit_scope(c, e->mount, true, done);
	emit_pid_bit(c, e->mount, offsetof(struct mount_state, excluded));
	load(c, 8, R1, R1, 0);
	jump_if(c, BPF_JSET, R1, R2, early[COUNT_EXCLUDED]);
	if (plan_needs_entry(plan)) {
		load(c, 8, R1, FP, e->entry + ENTRY_FOUND);
		jump_if_imm(c, BPF_JEQ, R1, 0, early[COUNT_MISSED]);
	}
	if (runs) {
		emit_cpu_state(e, R1);
		load(c, 8, R1, R1, IN_CPU(dropped));
		jump_if_imm(c, BPF_JNE, R1, 0, early[COUNT_FILTERED]);
	}
	if (e->in_slot)
		emit_slot_claim(e, early[COUNT_LOST]);
	else
		lea(c, RECORD, FP, e->record);
	emit_hit(e);
	if (e->in_slot)
		store_imm(c, 8, RECORD, IN_SLOT(claimed), 0);

	for (int i = 0; i < COUNTERS; i++) {
		jump(c, done);
		label_here(c, early[i]);
		emit_count(e, i);
		if (i == COUNT_LOST) {
			emit_cpu_count(e, IN_CPU(entered));
			emit_cpu_count(e, IN_CPU(lost));
		}
	}
	label_here(c, done);
	if (runs)
		emit_run_clear(e);
	label_here(c, nothing);
	/* A 0 would hide a kprobe or tracepoint from its other perf users. */
	leave(c, plan->hook != HOOK_FENTRY && plan->hook != HOOK_CLOCK);
	if (c->has_callback)
		emit_glob_callback(c);
}

int program_load_main(const struct plan *plan, const struct plan_maps *maps, struct diag *d)
{
	struct emitter e = { .plan = plan, .maps = maps, .mount = maps->mount };

	frame_plan(&e);
	emit_program(&e);
	return code_load(&e.code, &maps->kind, d);
}

int program_load_reset(const struct plan *plan, const struct plan_maps *maps, struct diag *d)
{
	struct emitter e = { .plan = plan, .maps = maps, .mount = maps->mount };
	label nothing = label_new(&e.code);

	frame_plan(&e);
	emit_cpu(&e, nothing);
	emit_run_clear(&e);
	label_here(&e.code, nothing);
	leave(&e.code, 1);
	return code_load(&e.code, &maps->kind, d);
}
