// SPDX-License-Identifier: GPL-2.0-only
/* libdwfl's search is not used, because it maps and decompresses what it finds at any size. */
#include <lzma.h>
#include <sys/mman.h>

#include "process/debug.h"

#define CHUNK_SIZE 65536
/* This is twice what the largest preset of xz needs. */
#define XZ_MEMORY_MAX (128 << 20)

const char *debug_folder;

struct debug_search {
	struct elf_file *stripped; /* NULL if only the id is known */
	struct build_id id;
	u32 crc; /* of the file that the link names */
	struct text path; /* of the next candidate */
	struct debug_file *found;
};

/* The kernel has all its notes in one section. */
static struct build_id build_id_read(struct elf_file *f)
{
	Elf_Data *notes = elf_section_read(f, elf_section_named(f, ".note.gnu.build-id", NULL) ?:
						      elf_section_named(f, ".notes", NULL));
	struct build_id id = {};
	size_t at = 0, name, contents;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &name, &contents))) {
		if (note.n_type != NT_GNU_BUILD_ID || !streq(elf_name(notes, name), "GNU"))
			continue;
		id.size = min(note.n_descsz, BUILD_ID_MAX);
		memcpy(id.bytes, (u8 *)notes->d_buf + contents, id.size);
		break;
	}
	return id;
}

/* Another build's symbols would give wrong names. */
static bool is_of_same_build(const struct debug_search *s)
{
	struct build_id id = build_id_read(&s->found->elf);
	size_t bytes_left = s->found->elf.bytes_left;
	u8 chunk[CHUNK_SIZE];
	u32 crc = 0;
	ssize_t got;

	if (s->id.size)
		return !memcmp(&id, &s->id, sizeof(id));
	for (size_t at = 0; at < bytes_left && (got = read(s->found->fd, chunk, CHUNK_SIZE)) > 0;
	     at += got)
		crc = lzma_crc32(chunk, got, crc);
	return crc == s->crc;
}

static bool candidate_open(struct debug_search *s, int fd)
{
	size_t max_bytes = s->stripped ? s->stripped->bytes_left : budget_limit();
	struct diag ignored;

	debug_file_close(s->found);
	s->found->fd = fd;
	return fd >= 0 && !elf_file_open(&s->found->elf, fd, max_bytes, "", &ignored);
}

static bool path_try(struct debug_search *s)
{
	struct diag ignored;

	if (!candidate_open(s, regular_file_open(text_string(&s->path), &ignored)))
		return false;
	if (is_of_same_build(s))
		return true;
	s->found->saw_other_build = true;
	return false;
}

void build_id_path_print(const struct build_id *id, const char *folder, struct text *out)
{
	text_printf(out, "%s/.build-id/", folder);
	for (size_t i = 0; i < id->size; i++)
		text_printf(out, i ? "%02x" : "%02x/", id->bytes[i]);
	text_puts(out, ".debug");
}

static bool build_id_try(struct debug_search *s, const char *root, const char *folder)
{
	if (!folder || !s->id.size)
		return false;
	text_free(&s->path);
	text_puts(&s->path, root);
	build_id_path_print(&s->id, folder, &s->path);
	return path_try(s);
}

/* The section .gnu_debuglink starts with a file's name, and ends with that file's checksum. */
static bool link_try(struct debug_search *s, const char *root, const char *path)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_FOLDER, "" } };
	struct elf_file *f = s->stripped;
	Elf_Data *link = elf_section_read(f, elf_section_named(f, ".gnu_debuglink", NULL));
	const char *name = link ? elf_name(link, 0) : "";

	if (!*name || strchr(name, '/') || link->d_size < 2 * sizeof(s->crc))
		return false;
	memcpy(&s->crc, (u8 *)link->d_buf + link->d_size - sizeof(s->crc), sizeof(s->crc));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		text_free(&s->path);
		text_printf(&s->path, "%s%s%.*s%s%s", root, places[i][0],
			    (int)(basename(path) - path), path, places[i][1], name);
		if (path_try(s))
			return true;
	}
	return false;
}

/* Decompresses into fd. Too large a result is no error of f, whose own symbols still serve. */
static bool unpack(struct elf_file *f, const Elf_Data *packed, int fd)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret state = lzma_stream_decoder(&stream, XZ_MEMORY_MAX, 0);
	u8 chunk[CHUNK_SIZE];

	while (state == LZMA_OK) {
		ssize_t size;

		stream.next_out = chunk;
		stream.avail_out = CHUNK_SIZE;
		state = lzma_code(&stream, LZMA_FINISH);
		size = stream.next_out - chunk;
		if (stream.total_out > f->bytes_left / 2 ||
		    !charge_take(&f->charge, size, CLAIM_PASSING) || write(fd, chunk, size) != size)
			state = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return state == LZMA_STREAM_END;
}

static bool embedded_try(struct debug_search *s)
{
	struct elf_file *f = s->stripped;
	Elf_Data *packed = elf_section_read(f, elf_section_named(f, ".gnu_debugdata", NULL));
	int fd = packed ? memfd_create("symbols", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !unpack(f, packed, fd))
		fd_close(&fd);
	return candidate_open(s, fd);
}

bool debug_file_open(struct debug_file *out, struct elf_file *f, const char *root, const char *path)
{
	struct debug_search s = { f, build_id_read(f), .found = out };
	bool is_found;

	*out = (struct debug_file){ .fd = -1 };
	is_found = build_id_try(&s, "", DEBUG_FOLDER) || build_id_try(&s, "", debug_folder) ||
		   link_try(&s, "", path);
	if (!is_found && *root)
		is_found = build_id_try(&s, root, DEBUG_FOLDER) || link_try(&s, root, path);
	text_free(&s.path);
	return is_found || embedded_try(&s);
}

bool debug_file_find(struct debug_file *out, const struct build_id *id, const char **paths,
		     size_t count)
{
	struct debug_search s = { .id = *id, .found = out };
	bool is_found;

	*out = (struct debug_file){ .fd = -1 };
	is_found = build_id_try(&s, "", DEBUG_FOLDER) || build_id_try(&s, "", debug_folder);
	for (size_t i = 0; !is_found && id->size && i < count; i++) {
		text_free(&s.path);
		text_puts(&s.path, paths[i]);
		is_found = path_try(&s);
	}
	text_free(&s.path);
	return is_found;
}

void debug_file_close(struct debug_file *debug)
{
	elf_file_close(&debug->elf);
	fd_close(&debug->fd);
}
