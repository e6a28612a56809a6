// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "process/elf.h"
#include "source/object/internal.h"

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

void libbpf_log_explain(struct diag *d)
{
	if (libbpf_log[0])
		diag_append(d, "\n%s", libbpf_log);
}

static int elf_check(int fd, const char *path, struct diag *d)
{
	GElf_Ehdr header;
	bool is_object;
	struct stat st;
	Elf *elf;

	if (!fstat(fd, &st) && st.st_size > OBJECT_MAX)
		return diag_fail(d, E2BIG, 0, "%s is larger than the limit of %d bytes", path,
				 OBJECT_MAX);
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	is_object = elf && gelf_getehdr(elf, &header) && header.e_machine == EM_BPF &&
		    header.e_type == ET_REL;
	elf_end(elf);
	if (is_object)
		return 0;
	return diag_fail(d, ENOEXEC, 0,
			 "%s is not a BPF object; make one with clang -O2 -g -target bpf -c", path);
}

/* The linker takes paths and maps them; a copy cannot shrink under it. */
static int copies_make(const struct object *o, int user_fd, const int files[3])
{
	bool module = o->maps->rings.by_kfunc;
	size_t size = module ? runtime_module_size : runtime_ringbuf_size;

	if (files[0] < 0 || files[1] < 0 || files[2] < 0 ||
	    sendfile(files[1], user_fd, NULL, OBJECT_MAX) < 0 ||
	    write(files[2], module ? runtime_module : runtime_ringbuf, size) != (ssize_t)size)
		return errno ? -errno : -EIO;
	return 0;
}

static int files_link(const int files[3], struct text *image)
{
	struct bpf_linker *linker;
	char paths[3][32];
	int ret;

	for (int i = 0; i < 3; i++)
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", files[i]);
	linker = bpf_linker__new(paths[0], NULL);
	if (!linker)
		return -errno;
	ret = bpf_linker__add_file(linker, paths[1], NULL);
	if (!ret)
		ret = bpf_linker__add_file(linker, paths[2], NULL);
	if (!ret)
		ret = bpf_linker__finalize(linker);
	bpf_linker__free(linker);
	if (ret)
		return ret;
	ret = text_read_file(image, -1, paths[0]);
	if (ret)
		return ret;
	return stacks_zero(image);
}

int object_link(struct object *o, struct diag *d)
{
	int user_fd = regular_file_open(o->use.path, d);
	int ret = user_fd < 0 ? user_fd : elf_check(user_fd, o->use.path, d);
	int files[3]; /* the result, the user's object, the runtime */

	if (ret) {
		fd_close(&user_fd);
		return ret;
	}
	for (int i = 0; i < 3; i++)
		files[i] = memfd_create("tracefs", MFD_CLOEXEC);
	libbpf_log_begin();
	ret = copies_make(o, user_fd, files);
	if (!ret)
		ret = files_link(files, &o->image);
	fd_close(&files[0]);
	o->original_fd = files[1];
	fd_close(&files[2]);
	close(user_fd);
	if (!ret)
		return 0;
	diag_set_errno(d, ret, "cannot link %s, which must be built with -g", o->use.path);
	libbpf_log_explain(d);
	return diag_code(d);
}
