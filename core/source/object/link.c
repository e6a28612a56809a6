// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "process/elf.h"
#include "source/object/internal.h"

#define OBJECT_MAX (64 << 20)

enum {
	FILE_RESULT,
	FILE_USER,
	FILE_RUNTIME,
	FILES
};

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

/* The linker takes paths and maps the files, so it gets copies, which cannot shrink under it. */
static int files_link(struct object *o, int user_fd, const int files[FILES])
{
	bool module = o->maps->rings.by_kfunc;
	ssize_t size = (ssize_t)(module ? runtime_module_size : runtime_ringbuf_size);
	struct bpf_linker *linker;
	char paths[FILES][32];
	int ret = 0;

	if (files[FILE_RESULT] < 0 || files[FILE_USER] < 0 || files[FILE_RUNTIME] < 0 ||
	    sendfile(files[FILE_USER], user_fd, NULL, OBJECT_MAX) < 0 ||
	    write(files[FILE_RUNTIME], module ? runtime_module : runtime_ringbuf, size) != size)
		return errno ? -errno : -EIO;
	for (int i = 0; i < FILES; i++)
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", files[i]);
	linker = bpf_linker__new(paths[FILE_RESULT], NULL);
	if (!linker)
		return -errno;
	for (int i = FILE_USER; !ret && i < FILES; i++)
		ret = bpf_linker__add_file(linker, paths[i], NULL);
	ret = ret ?: bpf_linker__finalize(linker);
	bpf_linker__free(linker);
	ret = ret ?: text_read_file(&o->image, -1, paths[FILE_RESULT]);
	return ret ?: stacks_zero(&o->image);
}

int object_link(struct object *o, struct diag *d)
{
	int user_fd = regular_file_open(o->use.path, d);
	int ret = user_fd < 0 ? user_fd : elf_check(user_fd, o->use.path, d);
	int files[FILES];

	if (ret) {
		fd_close(&user_fd);
		return ret;
	}
	for (int i = 0; i < FILES; i++)
		files[i] = memfd_create("tracefs", MFD_CLOEXEC);
	libbpf_log_begin();
	ret = files_link(o, user_fd, files);
	fd_close(&files[FILE_RESULT]);
	o->original_fd = files[FILE_USER];
	fd_close(&files[FILE_RUNTIME]);
	close(user_fd);
	if (!ret)
		return 0;
	diag_set_errno(d, ret, "cannot link %s, which must be built with -g", o->use.path);
	libbpf_log_explain(d);
	return diag_code(d);
}
