// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>
#include <sys/sendfile.h>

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

int libbpf_log_explain(struct diag *d)
{
	if (libbpf_log[0])
		diag_append(d, "\n%s", libbpf_log);
	return diag_code(d);
}

/* The linker takes paths and maps the files, so it gets copies, which cannot shrink under it. */
static int files_link(struct object *o, int user_fd)
{
	bool module = o->maps->rings.by_kfunc;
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

int object_link(struct object *o, struct diag *d)
{
	const char *path = o->use.path;
	int fd __cleanup(fd_close) = regular_file_open(path, d), ret;
	GElf_Ehdr header;
	bool is_object;
	struct stat st;
	Elf *elf;

	if (fd < 0)
		return fd;
	if (!fstat(fd, &st) && st.st_size > OBJECT_MAX)
		return diag_fail(d, E2BIG, 0, "%s is larger than the limit of %d bytes", path,
				 OBJECT_MAX);
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	is_object = elf && gelf_getehdr(elf, &header) && header.e_machine == EM_BPF &&
		    header.e_type == ET_REL;
	elf_end(elf);
	if (!is_object)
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
