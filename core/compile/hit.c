// SPDX-License-Identifier: GPL-2.0-only
#include "compile/hit.h"

#define LOST_BY(cause) (COUNTERS + (cause))

/* Loads the address of the element for the CPU in R0, in an array at that offset of a map. */
static void emit_per_cpu(struct code *c, enum reg to, int fd, size_t offset, size_t size)
{
	map_address(c, to, fd, offset);
	alu(c, BPF_MOV, R1, R0);
	alu_imm(c, BPF_LSH, R1, __builtin_ctzl(size));
	alu(c, BPF_ADD, to, R1);
}

void hit_begin(struct emitter *e, label no_cpu)
{
	struct code *c = &e->code;

	for (size_t i = 0; i < sizeof(e->out) / sizeof(label); i++)
		((label *)&e->out)[i] = label_new(c);
	e->cpu_state = frame_alloc(c, 8);
	if (e->actions->taken.name)
		e->span_times = frame_alloc(c, sizeof(struct span_times));
	/* The verifier of 6.12 WARNs if paths that it merges differ in stack depth. */
	frame_touch(c);
	call(c, BPF_FUNC_get_smp_processor_id);
	jump_if_imm(c, BPF_JGE, R0, e->host->cpu_count, no_cpu);
	if (!e->instance->rings.by_kfunc || e->actions->one_cpu || e->actions->aggregate) {
		e->cpu = frame_alloc(c, 8);
		store(c, 8, FP, e->cpu, R0);
	}
	emit_per_cpu(c, COUNTS, e->maps->state_fd, offsetof(struct probe_state, cpus),
		     sizeof(struct counters));
	emit_per_cpu(c, R2, e->instance->shared.fd, offsetof(struct instance_state, cpus),
		     sizeof(struct cpu_state));
	store(c, 8, FP, e->cpu_state, R2);
	if (e->hook->runs_fd) {
		emit_per_cpu(c, R2, e->hook->runs_fd, 0, sizeof(struct counters));
		atomic_add(c, R2, 0, 1, 0);
	}
	c->live_registers |= 1 << COUNTS;
}

void hit_check_switch(struct emitter *e)
{
	map_address(&e->code, R1, e->maps->state_fd, 0);
	jump_if_word(&e->code, BPF_JNE, 4, R1, offsetof(struct probe_state, off), 0,
		     e->out.uncounted);
}

void hit_check_cpu(struct emitter *e, label other)
{
	if (e->actions->one_cpu)
		jump_if_word(&e->code, BPF_JNE, 4, FP, e->cpu, (s32)e->actions->cpu, other);
}

void hit_check_stop(struct emitter *e, label stopped)
{
	map_address(&e->code, R1, e->instance->shared.fd, 0);
	jump_if_word(&e->code, BPF_JNE, 4, R1, offsetof(struct instance_state, stopped), 0,
		     stopped);
}

void hit_check_exclusion(struct emitter *e)
{
	if (!actions_follow_span(e->actions))
		emit_pid_test(&e->code, &e->host->excluded, e->out.early[COUNT_EXCLUDED]);
	label_here(&e->code, e->out.admitted);
}

void hit_admit(struct emitter *e, bool is_in_scope)
{
	bool follows_span = actions_follow_span(e->actions);
	label uncounted = e->out.uncounted;
	struct code *c = &e->code;

	hit_check_switch(e);
	hit_check_cpu(e, uncounted);
	if (follows_span || is_in_scope) {
		hit_check_stop(e, uncounted);
	} else if (e->actions->owned) {
		hit_check_stop(e, uncounted);
		emit_owner(e);
		/* A test of a cgroup keeps R9, so it must have a value. */
		set(c, R9, 0);
		emit_scope(e, false, uncounted);
	} else if (e->actions->task) {
		emit_value(e, e->plan->task_pid, uncounted);
		alu(c, BPF_MOV, R9, R0);
		emit_scope(e, true, uncounted);
	} else {
		emit_current_pid(e);
		emit_scope(e, true, uncounted);
	}
	if (!follows_span && (is_in_scope || e->actions->owned))
		emit_current_pid(e);
	hit_check_exclusion(e);

	/* The kernel puts a kprobe back in a reloaded module, whatever its types are then. */
	if (e->hook->unloads_fd) {
		map_address(c, R1, e->hook->unloads_fd, 0);
		load(c, 8, R2, R1, offsetof(struct unload_counts, unloads));
		load(c, 8, R1, R1, offsetof(struct unload_counts, checked));
		jump_if(c, BPF_JNE, R1, R2, e->out.early[COUNT_MISSED]);
	}
}

static void emit_scratch_claim(struct emitter *e, label none)
{
	routine_call(&e->code, "scratch_claim", NULL, 0);
	jump_if_imm(&e->code, BPF_JEQ, R0, 0, none);
	lea(&e->code, RECORD, R0, offsetof(struct scratch, record));
	e->code.live_registers |= 1 << RECORD;
}

void hit_release(struct emitter *e)
{
	if (e->in_scratch)
		store_imm(&e->code, 8, RECORD, IN_SCRATCH(claimed), 0);
	if (!e->spare)
		return;
	load(&e->code, 8, RECORD, FP, e->spare);
	store_imm(&e->code, 8, RECORD, IN_SCRATCH(claimed), 0);
}

void hit_claim(struct emitter *e, int fixed_size)
{
	struct code *c = &e->code;

	if (e->in_scratch)
		emit_scratch_claim(e, e->out.early[COUNT_LOST]);
	else
		lea(c, RECORD, FP, frame_alloc(c, HEADER + fixed_size));
	c->live_registers |= 1 << RECORD;
	if (e->spare) {
		label one_only = label_new(c), both = label_new(c);

		store(c, 8, FP, e->spare, RECORD);
		emit_scratch_claim(e, one_only);
		jump(c, both);
		label_here(c, one_only);
		store_imm(c, 8, RECORD, IN_SCRATCH(claimed), 0);
		jump(c, e->out.early[COUNT_LOST]);
		label_here(c, both);
	}
}

/* Adds to a word of this CPU's struct cpu_state. */
static void emit_cpu_count(struct emitter *e, int offset, int step)
{
	load(&e->code, 8, R1, FP, e->cpu_state);
	/* Only an atomic that fetches is a barrier on every processor, and the drain needs one. */
	atomic_add(&e->code, R1, offset, step, BPF_FETCH);
}

void hit_time(struct emitter *e, bool is_record_time)
{
	/* A record counts as entered before it gets its time, so this hit does until its end. */
	e->holds_order = is_record_time;
	if (e->holds_order)
		emit_cpu_count(e, IN_CPU(entered), 1);
	e->time = frame_alloc(&e->code, 8);
	call(&e->code, BPF_FUNC_ktime_get_ns);
	store(&e->code, 8, FP, e->time, R0);
}

void emit_identity(struct emitter *e, u16 id)
{
	/* This stores the id, and a size of 0 that the transport fills in. */
	store_imm(&e->code, 4, RECORD, IN_HEADER(size), (s32)((u32)id << 16));
	if (e->hook->site_in_record)
		emit_put(e, RECORD, IN_HEADER(site), e->hook->site, NO_LABEL);
	else
		store_imm(&e->code, 8, RECORD, IN_HEADER(site), 0);
}

void emit_stamp(struct emitter *e)
{
	struct code *c = &e->code;

	emit_comm(e, RECORD, IN_HEADER(comm));
	if (e->host->task.comm) {
		copy_word(c, 4, RECORD, IN_HEADER(tid), R0, e->host->task.pid);
		copy_word(c, 4, RECORD, IN_HEADER(pid), R0, e->host->task.tgid);
	} else {
		call(c, BPF_FUNC_get_current_pid_tgid);
		store(c, 8, RECORD, IN_HEADER(tid), R0);
	}
	call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, RECORD, IN_HEADER(time_ns), R0);
}

/* Counts the R9 bytes at RECORD as entered, and hands them to the transport or jumps. */
static void emit_write(struct emitter *e, bool with_extra, int result, label refused)
{
	struct code *c = &e->code;

	copy_word(c, 4, RECORD, IN_HEADER(lost), COUNTS, COUNT_LOST * 8);
	emit_cpu_count(e, IN_CPU(entered), 1);
	if (e->instance->rings.by_kfunc) {
		set(c, R1, e->instance->rings.key);
		set(c, R2, with_extra ? TRACEFS_OUTPUT_EXTRA : 0);
		alu(c, BPF_MOV, R3, RECORD);
		alu(c, BPF_MOV, R4, R9);
		call_kfunc(c, e->instance->rings.output_id);
		/* A kfunc returns an int, so the upper half of R0 is undefined. */
		alu_imm(c, BPF_LSH, R0, 32);
		if (result)
			alu_imm(c, BPF_ARSH, R0, 32);
	} else {
		if (e->in_scratch) {
			/* This zeroes the padding behind the record. */
			alu(c, BPF_MOV, R1, RECORD);
			alu(c, BPF_ADD, R1, R9);
			store_imm(c, 8, R1, 0, 0);
		}
		if (with_extra) {
			routine(c, "extra_join", ARG_REGISTER(RECORD), ARG_REGISTER(R9),
				ARG_WORD(FP, e->cpu_state));
			alu(c, BPF_MOV, R9, R0);
		}
		store(c, 2, RECORD, IN_HEADER(size), R9);
		emit_stamp(e);
		if (e->in_scratch) {
			alu_imm(c, BPF_ADD, R9, 7);
			alu_imm(c, BPF_AND, R9, -8);
		}
		routine(c, "ringbuf_write", ARG_REGISTER(RECORD), ARG_REGISTER(R9),
			ARG_WORD(FP, e->cpu_state), ARG_ADDRESS(FP, e->cpu));
	}
	if (result)
		store(c, 8, FP, result, R0);
	jump_if_imm(c, BPF_JNE, R0, 0, refused);
}

void hit_submit(struct emitter *e, const struct layout *layout)
{
	bool takes_extra = layout && layout->takes_extra;
	struct code *c = &e->code;
	label bounded = label_new(c);

	if (layout && !e->in_scratch) {
		set(c, R9, HEADER + layout->size);
	} else {
		load(c, 8, R9, RECORD, IN_SCRATCH(cursor));
		jump_if_imm(c, BPF_JLE, R9, e->capacity, bounded);
		set(c, R9, e->capacity);
		label_here(c, bounded);
		if (takes_extra)
			store(c, 8, RECORD, HEADER + layout->size - 8, R9);
		alu_imm(c, BPF_ADD, R9, HEADER);
	}
	emit_write(e, takes_extra, e->result, e->out.refused);
}

void hit_refund_limit(struct emitter *e)
{
	if (!e->actions->limit)
		return;
	map_address(&e->code, R1, e->maps->state_fd, offsetof(struct probe_state, limit));
	atomic_add(&e->code, R1, 0, -1, 0);
}

void hit_lose(struct emitter *e, const label *exits, enum loss cause)
{
	jump_if_imm(&e->code, BPF_JEQ, R0, OUTCOME_NESTED, exits[LOSS_NESTING]);
	jump(&e->code, exits[cause]);
}

/* Adds one to a word of struct counters: an enum counter, or LOST_BY() a cause. */
static void emit_count(struct emitter *e, int word)
{
	if (e->hook->nests)
		return atomic_add(&e->code, COUNTS, word * 8, 1, 0);
	load(&e->code, 8, R1, COUNTS, word * 8);
	alu_imm(&e->code, BPF_ADD, R1, 1);
	store(&e->code, 8, COUNTS, word * 8, R1);
}

/* The probe's counter comes first, since the daemon reads it when it sees the CPU's change. */
static void emit_loss(struct emitter *e, bool has_entered)
{
	emit_count(e, COUNT_LOST);
	if (!has_entered)
		emit_cpu_count(e, IN_CPU(entered), 1);
	emit_cpu_count(e, IN_CPU(lost), 1);
}

/* Sends a doorbell, and if asked stops the instance first. */
static void emit_doorbell(struct emitter *e, bool stops)
{
	struct code *c = &e->code;
	label refused = label_new(c), done = label_new(c);

	if (stops) {
		map_address(c, R1, e->instance->shared.fd, 0);
		store_imm(c, 4, R1, offsetof(struct instance_state, stopped), true);
	}
	store_imm(c, 4, RECORD, IN_HEADER(size), TRACEFS_ID_DOORBELL << 16);
	store_imm(c, 8, RECORD, IN_HEADER(site), 0);
	set(c, R9, HEADER);
	/* A user's program is told what became of its own record, not of the doorbell. */
	emit_write(e, false, 0, refused);
	jump(c, done);
	label_here(c, refused);
	emit_cpu_count(e, IN_CPU(lost), 1);
	label_here(c, done);
}

/* Emits the exits of a hit that has claimed room for its record. */
static void emit_late_ends(struct emitter *e)
{
	const struct ring_access *rings = &e->instance->rings;
	bool may_outgrow_ring = e->in_scratch && rings->ring_size <= 2UL * TRACEFS_RECORD_MAX;
	struct code *c = &e->code;
	label counted = label_new(c), unsent = label_new(c), attributed = label_new(c);

	label_here(c, e->out.recorded);
	emit_count(e, COUNT_RECORDED);
	if (e->actions->stop)
		emit_doorbell(e, true);
	jump(c, counted);

	label_here(c, e->out.refused);
	/* A kfunc's error is still in the upper half of R0, unless a user's program is told it. */
	if (rings->by_kfunc && !e->result)
		alu_imm(c, BPF_ARSH, R0, 32);
	jump_if_imm(c, BPF_JNE, R0, -EBUSY, attributed);
	emit_count(e, LOST_BY(LOSS_NESTING));
	label_here(c, attributed);
	emit_loss(e, true);
	hit_refund_limit(e);
	if (e->actions->stop || may_outgrow_ring)
		emit_doorbell(e, e->actions->stop);
	jump(c, counted);

	for (int cause = LOSS_SPAN; cause < LOSS_MISSED; cause++) {
		label_here(c, e->out.unkept[cause]);
		hit_refund_limit(e);
		label_here(c, e->out.unsent[cause]);
		emit_count(e, LOST_BY(cause));
		jump(c, unsent);
	}
	label_here(c, unsent);
	emit_loss(e, false);
	emit_doorbell(e, false);
	jump(c, counted);
	label_here(c, e->out.missed);
	emit_count(e, COUNT_MISSED);
	jump(c, counted);
	label_here(c, e->out.skipped);
	emit_count(e, COUNT_SKIPPED);
	jump(c, counted);
	label_here(c, e->out.filtered);
	emit_count(e, COUNT_FILTERED);

	label_here(c, counted);
	if (e->holds_order)
		emit_cpu_count(e, IN_CPU(entered), -1);
	hit_release(e);
}

void hit_end(struct emitter *e)
{
	struct code *c = &e->code;

	emit_late_ends(e);
	for (int i = 0; i < COUNTERS; i++) {
		jump(c, e->out.uncounted);
		label_here(c, e->out.early[i]);
		/* An interrupt is not the doing of the excluded task that it interrupts. */
		if (i == COUNT_EXCLUDED && !e->hook->is_about_task && !e->actions->task) {
			/* This comes before the claim, so there is no RECORD to keep yet. */
			c->live_registers &= ~(1 << RECORD);
			routine(c, "hit_is_unrelated",
				ARG_NUMBER(actions_make_records(e->actions) && !e->owner));
			jump_if_imm(c, BPF_JNE, R0, false, e->out.admitted);
		}
		if (i != COUNT_LOST) {
			emit_count(e, i);
			continue;
		}
		emit_count(e, LOST_BY(LOSS_NESTING));
		emit_loss(e, false);
		if (e->result)
			store_imm(c, 8, FP, e->result, -EBUSY);
	}
	label_here(c, e->out.uncounted);
	c->live_registers &= ~(1 << RECORD);
}
