// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "kernel/system.h"
#include "process/elf.h"
#include "source/object/object.h"

#define LOG_SIZE (16 << 20)
#define OBJECT_MAX (64 << 20)

extern const unsigned char runtime_module[], runtime_ringbuf[];
extern const unsigned long runtime_module_size, runtime_ringbuf_size;

static __thread char libbpf_log[1024];

static __printf(2, 0) int libbpf_log_add(enum libbpf_print_level level, const char *format,
					 va_list args)
{
	size_t used = strlen(libbpf_log);

	if (level != LIBBPF_WARN)
		return 0;
	return vsnprintf(libbpf_log + used, sizeof(libbpf_log) - used, format, args);
}

void libbpf_log_begin(void)
{
	libbpf_log[0] = '\0';
	libbpf_set_print(libbpf_log_add);
}

int libbpf_log_explain(struct diag *d)
{
	if (libbpf_log[0])
		diag_append(d, "\n%s", libbpf_log);
	return diag_code(d);
}

/* The linker takes paths and maps the files, so it gets copies, which cannot shrink under it. */
static int files_link(struct object *o, int user_fd)
{
	bool module = o->attacher->maps->rings.by_kfunc;
	ssize_t size = (ssize_t)(module ? runtime_module_size : runtime_ringbuf_size);
	int result_fd __cleanup(fd_close) = memfd_create("tracefs", MFD_CLOEXEC);
	int runtime_fd __cleanup(fd_close) = memfd_create("tracefs", MFD_CLOEXEC);
	struct bpf_linker *linker;
	int ret;

	o->original_fd = memfd_create("tracefs", MFD_CLOEXEC);
	if (result_fd < 0 || runtime_fd < 0 || o->original_fd < 0 ||
	    sendfile(o->original_fd, user_fd, NULL, OBJECT_MAX) < 0 ||
	    write(runtime_fd, module ? runtime_module : runtime_ringbuf, size) != size)
		return errno ? -errno : -EIO;
	linker = bpf_linker__new(FD_PATH(result_fd), NULL);
	if (!linker)
		return -errno;
	ret = bpf_linker__add_file(linker, FD_PATH(o->original_fd), NULL);
	ret = ret ?: bpf_linker__add_file(linker, FD_PATH(runtime_fd), NULL);
	ret = ret ?: bpf_linker__finalize(linker);
	bpf_linker__free(linker);
	ret = ret ?: text_read_file(&o->image, -1, FD_PATH(result_fd));
	return ret ?: prologues_insert(o, NULL, NULL);
}

static int object_link(struct object *o, struct diag *d)
{
	const char *path = o->path;
	int fd __cleanup(fd_close) = regular_file_open(path, d), ret;
	Elf64_Ehdr header;
	struct stat st;

	if (fd < 0)
		return fd;
	if (!fstat(fd, &st) && st.st_size > OBJECT_MAX)
		return diag_fail(d, E2BIG, 0, "%s is larger than the limit of %d bytes", path,
				 OBJECT_MAX);
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_BPF ||
	    header.e_type != ET_REL)
		return diag_fail(
			d, ENOEXEC, 0,
			"%s is not a BPF object; make one with clang -O2 -g -target bpf -c", path);

	libbpf_log_begin();
	ret = files_link(o, fd);
	if (!ret)
		return 0;
	diag_set_errno(d, ret, "cannot link %s, which must be built with -g", path);
	return libbpf_log_explain(d);
}

/* The kernel verifies such a program for one function, and cannot load it without one. */
static bool is_made_for_place(enum bpf_prog_type type)
{
	return type == BPF_PROG_TYPE_TRACING || type == BPF_PROG_TYPE_LSM;
}

bool program_has_place(const struct bpf_program *program)
{
	const char *place = strchr(bpf_program__section_name(program), '/');
	enum bpf_prog_type type = bpf_program__type(program);

	if (!place || !place[1])
		return false;
	/* A uprobe or a USDT probe needs a file too. */
	if (type == BPF_PROG_TYPE_KPROBE)
		return bpf_program__section_name(program)[0] != 'u' || strchr(place, ':');
	return type == BPF_PROG_TYPE_TRACEPOINT || type == BPF_PROG_TYPE_RAW_TRACEPOINT ||
	       type == BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE || is_made_for_place(type);
}

/* Leaves out the programs that cannot be attached, and refuses if none is left. */
static int places_choose(struct object *o, struct diag *d)
{
	struct bpf_program *program, *placeless = NULL;
	bool any_placed = false, has_tail_calls = false;
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf)
		has_tail_calls |= bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY;
	bpf_object__for_each_program(program, o->bpf) {
		enum bpf_prog_type type = bpf_program__type(program);
		bool can_be_called = type != BPF_PROG_TYPE_UNSPEC && !is_made_for_place(type);

		if (!bpf_program__autoload(program))
			continue;
		if (program_has_place(program)) {
			any_placed = true;
			continue;
		}
		placeless = placeless ?: program;
		bpf_program__set_autoload(program, has_tail_calls && can_be_called);
	}
	if (any_placed || !placeless)
		return 0;
	return diag_fail(
		d, EOPNOTSUPP, 0,
		"cannot attach %s to \"%s\": Operation not supported; its section must name "
		"the place, as SEC(\"kprobe/vfs_read\") does",
		bpf_program__name(placeless), bpf_program__section_name(placeless));
}

/* Points a refusal at the object's path, unless it is about a word after that. */
static int at_path(const struct object *o, struct diag *d)
{
	d->column = d->column ?: o->def->clauses.actions.run_column ?: o->def->target_column;
	return diag_code(d);
}

/* Opens the image afresh, chooses the programs to load, and sets the variables. */
static int image_read(struct object *o, struct diag *d)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "tracefs");
	const struct definition *def = o->def;
	const char *run = def->clauses.actions.run_program;
	struct bpf_program *program;

	bpf_object__close(o->bpf);
	o->bpf = bpf_object__open_mem(o->image.data, o->image.length, &options);
	if (!o->bpf) {
		diag_set_errno(d, errno, "cannot read %s", o->path);
		return libbpf_log_explain(d);
	}
	if (!bpf_object__next_program(o->bpf, NULL))
		return diag_fail(d, EINVAL, 0, "%s has no program; give each a SEC(...)", o->path);
	if (!run) {
		int ret = places_choose(o, d);

		for (size_t i = 0; !ret && i < def->word_count; i++)
			if (def->words[i].is_variable)
				ret = variable_set(o, &def->words[i], d);
		return ret;
	}

	o->program = bpf_object__find_program_by_name(o->bpf, run);
	if (!o->program) {
		diag_set(d, ENOENT, 0, "%s has no program \"%s\"; it has", o->path, run);
		bpf_object__for_each_program(program, o->bpf)
			diag_append(d, " %s", bpf_program__name(program));
		return -ENOENT;
	}
	if (bpf_program__type(o->program) != def->source->run_type)
		return diag_fail(d, EINVAL, 0, "to run on this probe, %s must be in SEC(\"%s\")",
				 run, def->source->run_section);
	bpf_object__for_each_program(program, o->bpf)
		bpf_program__set_autoload(program, program == o->program);
	return 0;
}

int object_open(struct object *o, const struct resolver *r)
{
	struct diag *d = r->d;
	bool failed;

	*o = (struct object){ o->attachment, r->def, r->attacher, r->arena, .result = r->result };
	o->path = r->def->clauses.actions.run_object ?: r->def->target;
	o->original_fd = -1;
	failed = object_link(o, d) || image_read(o, d) || maps_find(o, d) || outputs_find(o, d);
	fd_close(&o->original_fd);
	text_free(&o->used);
	return failed ? at_path(o, d) : 0;
}

void object_close(struct attachment *a)
{
	struct object *o = object_of(a);

	bpf_object__close(o->bpf);
	text_free(&o->image);
	charge_release(&o->charge);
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
	bpf_object__for_each_program(program, o->bpf) {
		ret = ret ?: result_force(program);
		ret = ret ?: bpf_program__set_log_buf(program, log, LOG_SIZE);
	}
	ret = ret ?: bpf_object__load(o->bpf);
	if (ret && *log) {
		diag_set(d, EINVAL, 0, "the verifier rejected a program of %s:", o->path);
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

int object_load(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct object *o = object_of(a);
	struct object_spec spec = { &arming->maps, &o->def->clauses.actions, o->program,
				    .plans = (void *)o->plans };
	struct code call __cleanup(code_free) = {}, drop __cleanup(code_free) = {};
	struct bpf_program *program;
	size_t bytes = 0;
	int ret;

	for (size_t i = 0; i < o->call_count; i++) {
		if (!o->plans[i])
			continue;
		o->plans[i]->layout.id = o->result->outputs[i].id;
		o->plans[spec.plan_count++] = o->plans[i];
	}
	/* The bodies need the layouts of libbpf's first reading, and then change the image. */
	if (object_call_compile(&spec, &call, d) || object_drop_compile(&spec, &drop, d))
		return at_path(o, d);
	ret = prologues_insert(o, &call, &drop);
	if (ret)
		diag_set_errno(d, ret, "cannot add the probe's code to %s", o->path);
	ret = ret || image_read(o, d) || maps_prepare(o, d) || programs_load(o, d);
	text_free(&o->image);
	text_free(&o->used);
	if (ret)
		return at_path(o, d);
	bpf_object__for_each_program(program, o->bpf)
		if (bpf_program__autoload(program))
			bytes += program_bytes(bpf_program__fd(program)) + SITE_BYTES;
	maps_loaded(o);
	return charge_add(&o->charge, bytes, "the probe", d) ? at_path(o, d) : 0;
}
