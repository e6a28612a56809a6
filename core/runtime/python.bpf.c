// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts Python's frames into a user stack, by one step for each round of bpf_loop(). bpf/python.h
 * has the protocol. All that is read here is the process's own memory, and may be anything.
 */
#include "runtime/shortcut.h"

enum python_step {
	PYTHON_THREAD,
	PYTHON_NEXT_THREAD,
	PYTHON_FRAME,
	PYTHON_LINE,
	PYTHON_MERGE,
};

/* This says what is known of the thread state that is being followed. */
enum python_search {
	SEARCH_CACHED,
	SEARCH_LISTED, /* it is probably another task's, so its frames are not named */
	SEARCH_FOUND,
};

/* These bound the time of one hit. */
#define PYTHON_ROUNDS 8192
#define LINE_ROUNDS 4096
#define LINE_BYTES_A_ROUND 8
/* These are forms of an entry in a table of lines, which InternalDocs in CPython describes. */
#define FORM_SAME_LINE 10 /* this and the next two go 0, 1 and 2 lines further */
#define FORM_DELTA 13 /* after this and the next, a signed number says how far */
#define FORM_NO_LINE 15
/* One read gets a string's header, and this much of its text if that is ASCII. */
#define TEXT_AHEAD 32
#define POINTER_TAGS 3ULL
#define RUN_SHIFT 56
/* A step returns this, besides GO_ON and STOP, when it has read all of a name. */
#define NAME_READY 2

#define READS_USER_WORDS LINKED(rings, user_word_id)
#define PYTHON_SHARED ((struct python_shared *)LINKED_MEMORY(walk, python.fd))
#define CODE_SLOT(key) (PYTHON_SHARED->codes[((key) >> 40) % PYTHON_SENT])
#define THREAD_SLOT (PYTHON_SHARED->threads[bpf_get_current_pid_tgid() % PYTHON_THREADS])

/* A read that fails returns false, and zeroes its destination. */
INLINE bool user_read(void *to, u64 size, u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

/* Lets object_word() read that much of an object. The module reads words for less than a copy. */
INLINE bool object_open(struct python_walk *p, u64 address, u64 size)
{
	p->opened = address;
	return READS_USER_WORDS || user_read(p->object, size, address);
}

/* Returns 0 if the word cannot be read. */
INLINE u64 object_word(const struct python_walk *p, u64 offset)
{
	u64 (*const user_word)(u64) = LINKED_CALL(rings, user_word_id, LINK_IN_MODULE);

	return READS_USER_WORDS ? user_word(p->opened + offset) : *(u64 *)&p->object[offset];
}

INLINE long step_next(struct python_walk *p, enum python_step step)
{
	p->step = step;
	return GO_ON;
}

/* Copies a str to those words, with zeros behind it. Returns false if it is no such object. */
INLINE bool text_read(struct python_walk *p, u64 address, struct python_text *text, u64 *words)
{
	u64 start = p->layout.text_ascii_data % 64, state, width, size, kept;
	bool has_text = object_open(p, address, start + TEXT_AHEAD);

	/* The object may be the last in its mapping. */
	if (!has_text)
		object_open(p, address, start);
	state = (u8)object_word(p, PYTHON_TEXT_STATE);
	width = PYTHON_TEXT_WIDTH(state);
	kept = size = object_word(p, PYTHON_OBJECT_SIZE) * width;
	if (!(state & PYTHON_TEXT_COMPACT) || !width || (width & (width - 1)))
		return false;
	opaque(kept);
	if (kept > PYTHON_TEXT_MAX)
		kept = PYTHON_TEXT_MAX;
	address += state & PYTHON_TEXT_ASCII ? start : p->layout.text_other_data;
	if (has_text && (state & PYTHON_TEXT_ASCII) && kept <= TEXT_AHEAD) {
		UNROLLED
		for (u64 i = 0; i < TEXT_AHEAD / 8; i++)
			if (i * 8 < kept)
				words[i] = object_word(p, start + i * 8);
	} else if (!user_read(words, kept, address + size - kept)) {
		return false;
	}
	*(u64 *)((u8 *)words + kept) = 0;
	*text = (struct python_text){ kept, width, size != kept };
	return true;
}

INLINE long frame_add(struct python_walk *p, u64 id)
{
	p->words[p->count++ % PYTHON_WORDS] = FRAME_WORD(FRAME_KIND_PYTHON, id);
	return step_next(p, PYTHON_FRAME);
}

/* Adds the frame whose name has been read. If the name cannot be sent, its next use tries again. */
INLINE long name_end(struct python_walk *p, struct python_name *name)
{
	u64 count = (name->function.size + 7ULL) / 8 + (name->file.size + 7ULL) / 8, hash, wake;
	void *ring = LINKED_MAP(walk, names_fd);
	volatile u8 *guard;

	opaque(count);
	if (count >= ARRAY_SIZE(name->words))
		return STOP;
	hash = (PYTHON_SHARED->seed + name->line) * GOLDEN_RATIO + *(u64 *)&name->function;
	ROLLED
	for (u64 i = 0; i < count; i++) {
		hash = (hash ^ hash >> 32 ^ name->words[i]) * GOLDEN_RATIO;
		hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
	}
	name->id = FRAME_VALUE(hash ^ hash >> 32);
	if (p->code_key)
		CODE_SLOT(p->code_key) = name->id ^ p->code_key;
	if (PYTHON_SHARED->sent[name->id % PYTHON_SENT] != name->id && (guard = guard_take())) {
		wake = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > PYTHON_RING_BYTES / 8;
		if (!bpf_ringbuf_output(ring, name, offsetof(struct python_name, words[count]),
					wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
			PYTHON_SHARED->sent[name->id % PYTHON_SENT] = name->id;
		guard_give(guard);
	}
	return frame_add(p, name->id);
}

/* Takes one byte of the table. Returns true once the frame's entry has been read to its end. */
INLINE bool line_byte_take(volatile struct python_lines *t, u64 byte)
{
	if (t->at == t->end || (byte & 0x80)) {
		if (t->form - FORM_DELTA < 2)
			t->line += (t->delta >> 1 ^ -(t->delta & 1)) + (t->delta & 1);
		if (t->ahead < 0 || t->at == t->end)
			return true;
		t->ahead -= (byte & 7) + 1;
		t->form = byte >> 3 & 15;
		t->delta = t->shift = 0;
		if (t->form - FORM_SAME_LINE < 3)
			t->line += t->form - FORM_SAME_LINE;
	} else if (t->shift < 64) {
		t->delta |= (byte & 63) << t->shift;
		t->shift = byte & 64 ? t->shift + 6 : 64;
	}
	return false;
}

INLINE long line_step(struct python_walk *p, volatile struct python_lines *t)
{
	if (p->line_rounds == 1)
		return NAME_READY;
	p->line_rounds--;
	ROLLED
	for (int i = 0; i < LINE_BYTES_A_ROUND; i++) {
		if (line_byte_take(t, p->object[t->at % PYTHON_BLOCK])) {
			p->name.line = t->ahead < 0 && t->form != FORM_NO_LINE ? t->line : 0;
			return NAME_READY;
		}
		if (++t->at % PYTHON_BLOCK == 0)
			return user_read(p->object, PYTHON_BLOCK, t->at) ? GO_ON : NAME_READY;
	}
	return GO_ON;
}

/* Reads the name in the code object that is open, and for line_step() its file. */
INLINE long name_begin(struct python_walk *p, struct python_name *name, struct python_lines *t)
{
	bool is_cached = p->layout.code_version && p->stamp;
	u64 version = is_cached ? (u32)object_word(p, p->layout.code_version) : 0, used, id = 0;

	p->code_key = 0;
	if (version) {
		p->code_key = ((p->stamp + p->opened) * GOLDEN_RATIO + version) * GOLDEN_RATIO;
		id = CODE_SLOT(p->code_key) ^ p->code_key;
	}
	if (id && PYTHON_SHARED->sent[id % PYTHON_SENT] == id)
		return frame_add(p, id);
	if (p->line_rounds) {
		t->file = object_word(p, PYTHON_CODE_FILE);
		t->at = object_word(p, PYTHON_CODE_LINES);
		t->line = (s32)object_word(p, p->layout.code_first_line);
	}
	name->line = 0;
	name->file = (struct python_text){};
	if (!text_read(p, object_word(p, PYTHON_CODE_NAME), &name->function, name->words))
		return frame_add(p, 0);
	used = (VOLATILE(name->function.size) + 7ULL) / 8;
	opaque(used);
	if (!p->line_rounds || used > PYTHON_TEXT_MAX / 8 ||
	    !text_read(p, t->file, &name->file, name->words + used))
		return NAME_READY;
	user_read(&t->end, sizeof(t->end), t->at + PYTHON_OBJECT_SIZE);
	t->at += PYTHON_BYTES_DATA;
	t->end += t->at;
	t->form = FORM_NO_LINE;
	return user_read(p->object, PYTHON_BLOCK, t->at & -PYTHON_BLOCK) ?
		       step_next(p, PYTHON_LINE) :
		       NAME_READY;
}

/* Goes on to the run of the outer cframe. That ends where the run of the one after it begins. */
INLINE void cframe_enter(struct python_walk *p)
{
	p->cframe = p->outer_cframe;
	p->frame = p->outer[0];
	p->outer_cframe = p->outer[1];
	user_read(p->outer, sizeof(p->outer), p->outer_cframe + p->layout.cframe_frame);
}

INLINE long thread_step(struct python_walk *p)
{
	p->count = p->anchor_at + 1;
	user_read(&p->frame, sizeof(p->frame), p->thread + p->layout.thread_frame);
	if (!p->frame)
		return step_next(p, PYTHON_NEXT_THREAD);
	if (p->layout.has_cframes) {
		p->outer[1] = p->frame;
		cframe_enter(p);
		cframe_enter(p);
	}
	return step_next(p, PYTHON_FRAME);
}

/* There may be no run at all, as at the start of a process or of a thread. */
INLINE long thread_next(struct python_walk *p, const struct python_layout *l)
{
	if (p->search == SEARCH_CACHED)
		p->interpreter = p->ends[0];
	else if (user_read(&p->thread, sizeof(u64), p->thread + PYTHON_THREAD_NEXT) && p->thread)
		return step_next(p, PYTHON_THREAD);
	else
		user_read(&p->interpreter, sizeof(u64), p->interpreter + l->interpreter_next);
	p->search = SEARCH_LISTED;
	user_read(&p->thread, sizeof(u64), p->interpreter + l->interpreter_threads);
	return step_next(p, p->interpreter ? PYTHON_THREAD : PYTHON_MERGE);
}

INLINE long run_end(struct walk *w, struct python_walk *p, u64 anchor)
{
	u64 length = p->count - p->anchor_at - 1;

	if (p->search != SEARCH_FOUND && (anchor < w->lowest || anchor >= w->highest))
		return step_next(p, PYTHON_NEXT_THREAD);
	if (p->search == SEARCH_LISTED) {
		THREAD_SLOT = p->thread ^ p->task_hash;
		p->search = SEARCH_FOUND;
		return step_next(p, PYTHON_THREAD);
	}
	p->search = SEARCH_FOUND;
	/* A run that has no frame to show yet leaves its native frame in place. */
	if (length) {
		p->words[p->anchor_at % PYTHON_WORDS] = anchor | length << RUN_SHIFT;
		w->lowest = anchor;
		p->anchor_at = p->count++;
	}
	if (p->count >= PYTHON_WORDS || (!p->frame && p->ends[0] == p->ends[1]))
		return step_next(p, PYTHON_MERGE);
	/* The task may have come from an older interpreter, where it has another thread state. */
	if (!p->frame) {
		p->search = SEARCH_LISTED;
		return step_next(p, PYTHON_NEXT_THREAD);
	}
	if (p->layout.has_cframes)
		cframe_enter(p);
	return GO_ON;
}

INLINE long frame_step(struct walk *w, struct python_walk *p, const struct python_layout *l)
{
	bool needs_names = p->search != SEARCH_LISTED && p->count < PYTHON_WORDS - 1;
	bool is_first = p->count == p->anchor_at + 1;
	u64 address = p->frame, owner = PYTHON_OWNER_GENERATOR, code;

	if (l->has_cframes && (address == p->outer[0] || !needs_names))
		return run_end(w, p, p->cframe);
	object_open(p, address, (l->frame_owner | 7) + 1);
	code = object_word(p, l->frame_code) & ~POINTER_TAGS;
	if (!code) {
		p->is_unsure |= p->search == SEARCH_LISTED;
		return p->search == SEARCH_FOUND ? STOP : step_next(p, PYTHON_NEXT_THREAD);
	}
	p->frame = object_word(p, l->frame_previous);
	/* Until 3.12 a frame inside a run is always shown, as a generator's is. */
	if (!l->has_cframes || is_first || p->frame == p->outer[0] || p->line_rounds) {
		owner = (u8)object_word(p, l->frame_owner);
		p->lines.ahead = object_word(p, l->frame_instruction) - code - l->code_instructions;
		p->lines.ahead >>= 1;
	}
	if (owner >= PYTHON_OWNER_ENTRY && !l->has_cframes)
		return run_end(w, p, address);
	if (owner >= PYTHON_OWNER_ENTRY || !needs_names)
		return GO_ON;
	if (!object_open(p, code, l->code_instructions))
		return frame_add(p, 0);
	/* A traceback too leaves out a frame that is still being set up, or is a constructor's stub. */
	if ((is_first || p->lines.ahead <= 0) && owner != PYTHON_OWNER_GENERATOR &&
	    p->lines.ahead < (s32)object_word(p, l->code_first_traceable))
		return GO_ON;
	return name_begin(p, &p->name, &p->lines);
}

/* Takes one native frame, or the run that takes its place. */
INLINE long merge_step(struct walk *w, struct python_walk *p)
{
	u64 at = VOLATILE(p->native_at), run = p->word_at % PYTHON_WORDS, count = 1;
	u64 anchor = p->word_at < p->anchor_at ? p->words[run] % (1ULL << RUN_SHIFT) : 0;
	u64 frame = FRAME_WORD(FRAME_KIND_GAP, 1), to = VOLATILE(p->merged_count);
	bool takes_run = true;

	if (at < w->count && at < LIMIT_FRAMES) {
		u64 low = VOLATILE(w->bounds[at]), high = VOLATILE(w->bounds[at + 1]);
		bool is_own = (frame = VOLATILE(w->frames[at])) >> FRAME_KIND_SHIFT;

		VOLATILE(p->native_at)++;
		takes_run = is_own && anchor >= low && anchor < high;
		p->is_calling = takes_run || (p->is_calling && is_own);
		frame = p->is_calling ? frame : FRAME_VALUE(frame);
		count = !takes_run;
	} else if (anchor && run) {
		/* The native walk has ended early, but the remaining runs are known. */
		p->was_cut = true;
	} else {
		w->is_cut = p->was_cut || anchor || (p->is_unsure && !p->anchor_at);
		return STOP;
	}
	if (to >= LIMIT_FRAMES)
		return STOP;
	p->merged[to] = frame;
	p->merged_count = to += count;
	if (!takes_run)
		return GO_ON;
	count = p->words[run] >> RUN_SHIFT;
	p->word_at += 1 + count;
	p->was_cut |= count > LIMIT_FRAMES - to;
	count = min(count, LIMIT_FRAMES - to);
	p->merged_count = to + count;
	opaque(count);
	bpf_probe_read_kernel(&p->merged[to], count % (LIMIT_FRAMES + 1) * 8, &p->words[run + 1]);
	return GO_ON;
}

INLINE long python_begin(const struct walk_arguments *a, struct python_walk *p)
{
	const struct area *area = area_find(a, a->walk->interpreter_pc);
	const struct python_build *build =
		area ? bpf_map_lookup_elem(LINKED_MAP(walk, pythons_fd), &area->file) : NULL;

	if (!build)
		return STOP;
	p->layout = build->layout;
	user_read(p->ends, sizeof(p->ends),
		  build->runtime + area->bias + build->layout.runtime_interpreters);
	/* Each interpreter numbers its code afresh, and a new one changes the mappings' stamp. */
	p->stamp = p->ends[0] == p->ends[1] && !p->line_rounds ? a->walk->stamp : 0;
	p->task_hash = (a->walk->program + bpf_get_current_pid_tgid()) * GOLDEN_RATIO;
	p->thread = p->ends[0] == p->ends[1] ? THREAD_SLOT ^ p->task_hash : 0;
	p->search = SEARCH_CACHED;
	p->anchor_at = p->native_at = p->word_at = p->is_calling = p->is_unsure = 0;
	return step_next(p, PYTHON_THREAD);
}

long python_step(u32 round, const struct walk_arguments *a)
{
	struct python_walk *p = &container_of(a->walk, struct scratch, walk)->python;
	long result;

	if (!round)
		return python_begin(a, p);
	if (p->step == PYTHON_FRAME)
		result = frame_step(a->walk, p, &p->layout);
	else if (p->step == PYTHON_MERGE)
		return merge_step(a->walk, p);
	else if (p->step == PYTHON_LINE)
		result = line_step(p, &p->lines);
	else
		return p->step == PYTHON_THREAD ? thread_step(p) : thread_next(p, &p->layout);
	return result == NAME_READY ? name_end(p, &p->name) : result;
}

/* Unless the steps reach their end, the stack lacks frames and so is marked. */
INLINE void python_merge(struct scratch *s)
{
	struct walk_arguments a = { &s->walk, &s->walk_memory, LINKED_MEMORY(walk, shared.fd) };
	u64 count;

	s->python.line_rounds = LINKED(field, wants_lines) * LINE_ROUNDS;
	s->python.merged_count = 0;
	s->python.was_cut = s->walk.is_cut;
	s->walk.is_cut = true;
	bpf_loop(PYTHON_ROUNDS, python_step, &a, 0);
	count = s->python.merged_count;
	if (!count || count > LIMIT_FRAMES)
		return;
	bpf_probe_read_kernel(s->walk.frames, count * sizeof(u64), s->python.merged);
	s->walk.count = count;
}
