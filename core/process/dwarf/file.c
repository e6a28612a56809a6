// SPDX-License-Identifier: GPL-2.0-only
/* Opens debug information within the inspector's limits. libdw looks for no file by itself. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "kernel/modules.h"
#include "process/dwarf/file.h"
#include "process/inspector.h"

/* dwz has an entry read once for each unit that shares it. */
#define STEPS_PER_BYTE 16

static bool has_dwarf(struct elf_file *elf)
{
	return elf_section_named(elf, ".debug_info", NULL) ||
	       elf_section_named(elf, ".zdebug_info", NULL);
}

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	return gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) ?: "" : "";
}

/* Finds a section as libdw does, which is stricter about the names than elf_section_named(). */
static Elf_Scn *section_find(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s));)
		if (streq(section_name(elf, s, &header), name) && header.sh_type != SHT_NOBITS)
			return s;
	return NULL;
}

const Elf_Data *dwarf_bytes(const struct dwarf_file *f, const char *name)
{
	const Elf_Data *data = elf_getdata(section_find(f->elf, name), NULL);

	return data && data->d_buf ? data : NULL;
}

/* Few of its pages are needed, so it is mapped. If it shrinks, that ends only the inspector. */
static int elf_map(struct dwarf_file *f, int fd, Elf_Cmd how, Elf **out, struct diag *d)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	struct stat st;

	if (fstat(fd, &st) || (u64)st.st_size > LIMIT_DEBUG_FILE)
		return diag_fail(d, E2BIG, 0,
				 "the debug information of %s is past the limit of %llu GiB",
				 f->path, LIMIT_DEBUG_FILE >> 30);
	inspector_mapping_allow(st.st_size);
	f->steps_left += STEPS_PER_BYTE * (u64)st.st_size;
	*out = elf_begin(fd, how, NULL);
	if (!*out)
		return diag_no_memory(d);
	/* libdw would unpack sections of any size, and pass over those that it cannot. */
	for (Elf_Scn *s = NULL; (s = elf_nextscn(*out, s));) {
		if (!skip_prefix(section_name(*out, s, &header), ".debug_") ||
		    !(header.sh_flags & SHF_COMPRESSED))
			continue;
		if (gelf_getchdr(s, &packed) && !elf_file_spend(&f->found.elf, packed.ch_size))
			return diag_fail(d, E2BIG, 0,
					 "the debug information of %s is too large for the limit "
					 "on memory; mount with a larger memory=",
					 f->path);
		if (elf_compress(s, 0, 0) < 0)
			return diag_fail(d, EINVAL, 0,
					 "the debug information of %s cannot be unpacked: %s",
					 f->path, elf_errmsg(-1));
	}
	return 0;
}

static int shared_open(struct dwarf_file *f, const char *root, struct diag *d)
{
	struct text paths __cleanup(text_free) = {};
	char own[PATH_MAX] = "";
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(f->dwarf, &name, &bytes);
	struct build_id id;

	f->error = size < 0 || size > BUILD_ID_MAX ? -EINVAL : 0;
	if (!size || f->error)
		return dwarf_file_check(f, d);
	id = build_id_of(bytes, size);
	if (*name != '/')
		fd_path_read(f->found.fd, own);
	*(char *)basename(own) = '\0';
	text_printf(&paths, "%s%s%s%c%s%s%c", root, own, name, '\0', own, name, '\0');
	if (!debug_file_find(&f->found_shared, &id, paths.data, paths.length))
		return diag_fail(d, ENOENT, 0,
				 "the debug information of %s needs %s, which is missing or of "
				 "another build",
				 f->path, name);
	if (elf_map(f, f->found_shared.fd, ELF_C_READ_MMAP, &f->shared_elf, d))
		return diag_code(d);
	f->shared = dwarf_begin_elf(f->shared_elf, DWARF_C_READ, NULL);
	dwarf_setalt(f->dwarf, f->shared);
	f->error = f->shared ? 0 : -EINVAL;
	return dwarf_file_check(f, d);
}

static int elf_give(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
		    char **path, Elf **out)
{
	*out = *context;
	return -1;
}

static int nothing_find(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* The kernel goes on listing the sections of a module's start, whose memory another may have. */
static int section_locate(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			  const char *section, GElf_Word number, const GElf_Shdr *header,
			  Dwarf_Addr *out)
{
	if (skip_prefix(section, ".init") ||
	    dwfl_linux_kernel_module_section_address(module, context, name, base, section, number,
						     header, out))
		*out = -1;
	return 0;
}

/* Gives a module's debug information the addresses that the kernel has given its sections. */
static void module_relocate(struct dwarf_file *f, const char *name)
{
	static const Dwfl_Callbacks callbacks = { elf_give, nothing_find, section_locate, NULL };
	Dwfl_Module *module;
	GElf_Shdr header;
	Dwarf_Addr bias;
	void **context;

	/* libdwfl asks only about a section at 0, and a linker's script may have put it elsewhere. */
	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(f->elf, s), &header);) {
		header.sh_addr = 0;
		gelf_update_shdr(s, &header);
	}
	f->relocator = dwfl_begin(&callbacks);
	module = f->relocator ? dwfl_report_module(f->relocator, name, 0, -1) : NULL;
	if (!module || dwfl_report_end(f->relocator, NULL, NULL))
		return;
	dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = f->elf;
	f->dwarf = dwfl_module_getdwarf(module, &bias);
}

/* An address in a section for each thread or each CPU is not where the variable is. */
static int sections_list(struct dwarf_file *f)
{
	Elf *elf = f->is_kernel ? f->elf : f->code->elf;
	GElf_Shdr h;

	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s));) {
		const char *name = section_name(elf, s, &h);

		if (!*name || !h.sh_addr || !(h.sh_flags & SHF_ALLOC) || (h.sh_flags & SHF_TLS))
			continue;
		if (f->is_kernel && (strstr(name, "percpu") || skip_prefix(name, ".init")))
			continue;
		if (vec_add(&f->sections,
			    (struct dwarf_section){ h.sh_addr, h.sh_size,
						    f->is_kernel ? h.sh_addr : h.sh_offset,
						    h.sh_type == SHT_NOBITS ? 0 : h.sh_offset,
						    h.sh_flags & SHF_EXECINSTR }))
			return -ENOMEM;
	}
	return 0;
}

/* Goes on once f has its code, and f->found the file with the DWARF. The module may be NULL. */
static int dwarf_file_begin(struct dwarf_file *f, const char *root, const char *module,
			    struct diag *d)
{
	if (!has_dwarf(&f->found.elf))
		return diag_fail(d, ENODATA, 0, "%s has no debug information", f->path);
	if (elf_map(f, f->found.fd, module ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ_MMAP, &f->elf, d))
		return diag_code(d);
	if (module)
		module_relocate(f, module);
	else
		f->dwarf = dwarf_begin_elf(f->elf, DWARF_C_READ, NULL);
	f->error = f->dwarf ? sections_list(f) : -EINVAL;
	return dwarf_file_check(f, d) ?: shared_open(f, root, d);
}

int dwarf_file_open(struct dwarf_file *f, struct elf_file *code, const char *root, const char *path,
		    struct diag *d)
{
	*f = (struct dwarf_file){ .path = path, .code = code };
	f->found.fd = f->found_shared.fd = -1;
	if (has_dwarf(code)) {
		f->found.fd = dup(code->fd);
		if (elf_file_open(&f->found.elf, f->found.fd, code->bytes_left, path, d))
			return diag_code(d);
	} else if (!debug_file_open(&f->found, code, root, path) || !has_dwarf(&f->found.elf)) {
		return diag_fail(d, ENODATA, 0, "%s %s; build it with -g, or install %s", path,
				 f->found.saw_other_build ?
					 "has debug information only of another build" :
					 "has no debug information",
				 "its package's -dbgsym or -debuginfo");
	}
	/* Without that section, libdw would read the whole file to look for one. */
	if (elf_section_read(code, section_find(code->elf, ".eh_frame")))
		f->frames = dwarf_getcfi_elf(code->elf);
	return dwarf_file_begin(f, root, NULL, d);
}

/* The debug information of the running kernel and of its loaded modules is found by build id. */

/* Appends a path and a NUL, if there is such a file. */
static void place_add(struct text *places, const char *path)
{
	if (!access(path, F_OK))
		text_add(places, path, strlen(path) + 1);
}

static void kernel_places_add(const char *release, struct text *places)
{
	if (debug_folder)
		place_add(places, path_format("%s/vmlinux", debug_folder));
	place_add(places, path_format(DEBUG_FOLDER "/boot/vmlinux-%s", release));
	place_add(places, path_format(DEBUG_FOLDER "/lib/modules/%s/vmlinux", release));
	/* A package of headers has a vmlinux too, with nothing but BTF. */
	if (!access(path_format("/lib/modules/%s/build/vmlinux.o", release), F_OK))
		place_add(places, path_format("/lib/modules/%s/build/vmlinux", release));
}

static void module_places_add(const char *release, const char *module, struct text *places)
{
	char path[PATH_MAX] = "", dashed[MODULE_NAME_BYTES];
	const char *in_tree;

	snprintf(dashed, sizeof(dashed), "%s", module);
	for (char *c = dashed; (c = strchr(c, '_'));)
		*c = '-';
	if (debug_folder) {
		place_add(places, path_format("%s/%s.ko", debug_folder, module));
		place_add(places, path_format("%s/%s.ko", debug_folder, dashed));
	}
	if (!module_path(module, path) || !strstr(path, ".ko"))
		return;
	/* A module's debug information is not compressed as the module is. */
	strstr(path, ".ko")[strlen(".ko")] = '\0';
	in_tree = strstr(path, "/kernel/");
	in_tree = in_tree ? in_tree + strlen("/kernel") : NULL;
	if (debug_folder && in_tree)
		place_add(places, path_format("%s%s", debug_folder, in_tree));
	place_add(places, path_format(DEBUG_FOLDER "%s", path));
	place_add(places, path_format(DEBUG_FOLDER "%s.debug", path));
	place_add(places,
		  in_tree ? path_format("/lib/modules/%s/build%s", release, in_tree) : path);
}

static int absence_explain(const char *name, const char *fault, struct diag *d)
{
	struct utsname system;

	uname(&system);
	return diag_fail(d, ENODATA, 0,
			 "%s has %s; install linux-image-%s-dbg, which Ubuntu calls -dbgsym and "
			 "Fedora kernel-debuginfo, or mount with debug=DIR",
			 name, fault, system.release);
}

int dwarf_kernel_ask(const char *module, struct message *given, struct diag *d)
{
	struct text notes __cleanup(text_free) = {}, places __cleanup(text_free) = {};
	struct utsname system;
	const char *own_note = path_format("/sys/module/%s/notes/.note.gnu.build-id", module ?: "");
	struct build_id id;

	uname(&system);
	text_read_file(&notes, AT_FDCWD, module ? own_note : "/sys/kernel/notes");
	id = build_id_find(notes.data, notes.length);
	place_add(&places, path_format(DEBUG_FOLDER BUILD_ID_PATH, id.text));
	if (debug_folder)
		place_add(&places, path_format("%s" BUILD_ID_PATH, debug_folder, id.text));
	if (module)
		module_places_add(system.release, module, &places);
	else
		kernel_places_add(system.release, &places);
	if (!places.length)
		return absence_explain(module ?: "the kernel", "no debug information", d);
	message_put(given, &id, sizeof(id));
	message_put_string(given, module ?: "");
	message_put(given, places.data, places.length);
	return 0;
}

int dwarf_kernel_open(struct dwarf_file *f, struct message *given, struct diag *d)
{
	const struct build_id *id = message_take(given, sizeof(*id));
	const char *module = message_take_string(given);
	size_t size;
	const char *places = message_take_array(given, 1, &size);
	const u64 *text_start = message_take(given, sizeof(*text_start));
	u64 linked;
	int ret;

	*f = (struct dwarf_file){ .path = *module ? module : "the kernel", .is_kernel = true };
	f->found_shared.fd = -1;
	if (!debug_file_find(&f->found, id, places, size))
		return absence_explain(f->path, "debug information only of another build", d);
	f->code = &f->found.elf;
	/* Only root can read where a module's sections are. */
	ret = dwarf_file_begin(f, "", *module ? module : NULL, d);
	inspector_drop_privileges();
	if (ret || *module)
		return ret;
	/* The kernel has moved as a whole from where it was linked, and its _stext shows how far. */
	linked = elf_symbol_address(
		elf_table_read(f->code, elf_section_of_type(f->code, SHT_SYMTAB)), "_stext");
	if (!linked)
		return diag_fail(d, EINVAL, 0,
				 "the kernel's debug information has no symbol _stext");
	vec_for_each(section, &f->sections)
		section->position += *text_start - linked;
	return 0;
}

void dwarf_file_close(struct dwarf_file *f)
{
	dwarf_cfi_end(f->frames);
	if (f->relocator) {
		dwfl_end(f->relocator);
	} else {
		dwarf_end(f->dwarf);
		elf_end(f->elf);
	}
	dwarf_end(f->shared);
	elf_end(f->shared_elf);
	debug_file_close(&f->found);
	debug_file_close(&f->found_shared);
	vec_free(&f->sections);
}

int dwarf_file_check(const struct dwarf_file *f, struct diag *d)
{
	if (f->error == -ENOMEM)
		return diag_no_memory(d);
	if (f->error)
		return diag_fail(d, EINVAL, 0, "the debug information of %s is damaged", f->path);
	return 0;
}

const struct dwarf_section *dwarf_section_at(const struct dwarf_file *f, u64 address)
{
	vec_for_each(s, &f->sections)
		if (address - s->address < s->size)
			return s;
	return NULL;
}

u64 dwarf_position(const struct dwarf_file *f, u64 address)
{
	const struct dwarf_section *s = dwarf_section_at(f, address);

	return s && s->is_code ? address - s->address + s->position : 0;
}

u64 dwarf_address(const struct dwarf_file *f, u64 position)
{
	vec_for_each(s, &f->sections)
		if (s->is_code && position - s->position < s->size)
			return position - s->position + s->address;
	return 0;
}
