// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/system.h"
#include "source/object/internal.h"

#define LOG_SIZE (16 << 20)

/* Points a refusal at the object's path, unless it is about a word after that. */
static int at_path(const struct object *o, struct diag *d)
{
	d->column = d->column ?: o->use.column;
	return diag_code(d);
}

static int image_read(struct object *o, struct diag *d)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "tracefs");
	const struct object_use *use = &o->use;
	struct bpf_program *program;

	o->bpf = bpf_object__open_mem(o->image.data, o->image.length, &options);
	if (!o->bpf) {
		diag_set_errno(d, errno, "cannot read %s", use->path);
		return libbpf_log_explain(d);
	}
	if (!bpf_object__next_program(o->bpf, NULL))
		return diag_fail(d, EINVAL, 0, "%s has no program; give each a SEC(...)",
				 use->path);
	if (!use->program) {
		int ret = places_choose(o, d);

		for (size_t i = 0; !ret && i < use->word_count; i++)
			if (use->words[i].is_variable)
				ret = variable_set(o, &use->words[i], d);
		return ret;
	}

	o->run = bpf_object__find_program_by_name(o->bpf, use->program);
	if (!o->run) {
		diag_set(d, ENOENT, 0, "%s has no program \"%s\"; it has", use->path, use->program);
		bpf_object__for_each_program(program, o->bpf)
			diag_append(d, " %s", bpf_program__name(program));
		return -ENOENT;
	}
	if (bpf_program__type(o->run) != use->type)
		return diag_fail(d, EINVAL, 0, "to run on this probe, %s must be in SEC(\"%s\")",
				 use->program, use->section);
	bpf_object__for_each_program(program, o->bpf)
		bpf_program__set_autoload(program, program == o->run);
	return 0;
}

static void image_forget(struct object *o)
{
	bpf_object__close(o->bpf);
	o->bpf = NULL;
	o->run = NULL;
}

int object_open(const struct object_use *use, const struct instance_maps *maps, struct arena *arena,
		struct object **out, struct diag *d)
{
	struct object *o = arena_new(arena, struct object);

	if (!o)
		return diag_no_memory(d);
	*o = (struct object){ .use = *use, .maps = maps, .arena = arena, .original_fd = -1 };
	if (object_link(o, d) || image_read(o, d) || maps_find(o, d) || outputs_find(o, d)) {
		object_close(o);
		return at_path(o, d);
	}
	fd_close(&o->original_fd);
	text_free(&o->used);
	*out = o;
	return 0;
}

void object_close(struct object *o)
{
	if (!o)
		return;
	object_detach(o);
	image_forget(o);
	text_free(&o->image);
	text_free(&o->used);
	fd_close(&o->original_fd);
	charge_release(&o->charge);
}

void object_describe(const struct object *o, struct resolution *out)
{
	out->outputs = o->layouts;
	out->output_count = o->layout_count;
	out->buffers = o->buffers;
	out->buffer_count = o->buffer_count;
	out->maps = o->listed;
	out->map_count = o->listed_count;
}

/*
 * A program that returns 0 hides its kprobe or tracepoint from perf, and from the probe that it
 * runs in. libbpf relocates instructions by their index, so none may move: each exit becomes a jump
 * to a "return 1" that is appended.
 */
static int result_force(struct bpf_program *program)
{
	enum bpf_prog_type type = bpf_program__type(program);
	size_t count = bpf_program__insn_cnt(program), added = 0;
	struct bpf_insn *code;
	int ret;

	if (type != BPF_PROG_TYPE_KPROBE && type != BPF_PROG_TYPE_TRACEPOINT)
		return 0;
	/* A jump's offset has only 16 bits. */
	if (count > SHRT_MAX)
		return -E2BIG;
	code = calloc(count + 2, sizeof(*code));
	if (!code)
		return -ENOMEM;
	memcpy(code, bpf_program__insns(program), count * sizeof(*code));
	code[count] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	code[count + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	for (size_t at = 0; at < count; at++) {
		if (code[at].code != (BPF_JMP | BPF_EXIT))
			continue;
		code[at] = (struct bpf_insn){ BPF_JMP | BPF_JA, .off = (short)(count - at - 1) };
		added = 2;
	}
	ret = bpf_program__set_insns(program, code, count + added);
	free(code);
	return ret;
}

static int programs_load(struct object *o, struct diag *d)
{
	char *log = calloc(1, LOG_SIZE);
	struct bpf_program *program;
	int ret = 0;

	if (!log)
		return diag_no_memory(d);
	libbpf_log_begin();
	calls_prepare(o);
	bpf_object__for_each_program(program, o->bpf)
		if (!ret)
			ret = result_force(program) ?:
				      bpf_program__set_log_buf(program, log, LOG_SIZE);
	if (!ret)
		ret = bpf_object__load(o->bpf);
	if (ret && *log) {
		diag_set(d, EINVAL, 0, "the verifier rejected a program of %s:", o->use.path);
		verifier_log_explain(log, d);
	} else if (ret) {
		system_refused(d, ret, "cannot load the object");
		if (ret == -ESRCH)
			diag_append(d, "; this kernel lacks a program's place, "
				       "and a ? before its section leaves it out");
		libbpf_log_explain(d);
	}
	free(log);
	return ret ? diag_code(d) : 0;
}

int object_load(struct object *o, const struct object_spec *spec, struct diag *d)
{
	struct code call __cleanup(code_free) = {}, drop __cleanup(code_free) = {};
	struct bpf_program *program;
	size_t bytes = 0;
	int ret;

	/* The bodies need the layouts of libbpf's first reading, and then change the image. */
	image_forget(o);
	if (object_call_compile(spec, &call, d) || object_drop_compile(spec, &drop, d))
		return at_path(o, d);
	ret = prologues_insert(o, &call, &drop);
	if (ret)
		diag_set_errno(d, ret, "cannot add the probe's code to %s", o->use.path);
	ret = ret || image_read(o, d) || maps_prepare(o, d) || programs_load(o, d);
	text_free(&o->image);
	text_free(&o->used);
	if (ret)
		return at_path(o, d);
	bpf_object__for_each_program(program, o->bpf)
		if (bpf_program__autoload(program))
			bytes += program_bytes(bpf_program__fd(program)) + SITE_BYTES;
	if (charge_add(&o->charge, bytes, "the probe", d))
		return at_path(o, d);
	maps_loaded(o);
	return 0;
}

int object_run_fd(const struct object *o)
{
	return o->run ? bpf_program__fd(o->run) : -1;
}
