// SPDX-License-Identifier: GPL-2.0-only
/* libdwfl's search is not used, because it maps and decompresses what it finds at any size. */
#include <lzma.h>
#include <sys/mman.h>

#include "base/text.h"
#include "process/debug.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define BUILD_ID_MAX 64
#define CHUNK_SIZE 65536
/* This is twice what the largest preset of xz needs. */
#define XZ_MEMORY_MAX (128 << 20)

struct build_id {
	u8 bytes[BUILD_ID_MAX];
	size_t size; /* 0 if the file has no build id */
};

struct debug_search {
	struct elf_file *stripped;
	struct build_id id;
	u32 crc; /* of the file that the link names */
	struct text path; /* of the next candidate */
	struct debug_file *found;
};

static struct build_id build_id_read(struct elf_file *f)
{
	Elf_Data *notes = elf_section_read(f, elf_section_named(f, ".note.gnu.build-id", NULL));
	struct build_id id = {};
	size_t name, contents;
	GElf_Nhdr note;

	if (notes && gelf_getnote(notes, 0, &note, &name, &contents) &&
	    note.n_type == NT_GNU_BUILD_ID) {
		id.size = min(note.n_descsz, BUILD_ID_MAX);
		memcpy(id.bytes, (u8 *)notes->d_buf + contents, id.size);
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
	struct diag ignored;

	debug_file_close(s->found);
	s->found->fd = fd;
	return fd >= 0 && !elf_file_open(&s->found->elf, fd, s->stripped->bytes_left, "", &ignored);
}

static bool path_try(struct debug_search *s)
{
	struct diag ignored;

	return candidate_open(s, regular_file_open(text_string(&s->path), &ignored)) &&
	       is_of_same_build(s);
}

static bool build_id_try(struct debug_search *s, const char *root)
{
	text_free(&s->path);
	text_printf(&s->path, "%s%s/.build-id/", root, DEBUG_FOLDER);
	for (size_t i = 0; i < s->id.size; i++)
		text_printf(&s->path, i ? "%02x" : "%02x/", s->id.bytes[i]);
	text_puts(&s->path, ".debug");
	return s->id.size && path_try(s);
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
	is_found = build_id_try(&s, "") || link_try(&s, "", path);
	if (!is_found && *root)
		is_found = build_id_try(&s, root) || link_try(&s, root, path);
	text_free(&s.path);
	return is_found || embedded_try(&s);
}

void debug_file_close(struct debug_file *debug)
{
	elf_file_close(&debug->elf);
	fd_close(&debug->fd);
}
