// SPDX-License-Identifier: GPL-2.0-only
/* Not libdwfl's search: it maps and decompresses what it finds, whatever the size. */
#include <lzma.h>
#include <sys/mman.h>

#include "base/text.h"
#include "process/debug.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define BUILD_ID_MAX 64
#define PIECE 65536
/* Twice what the largest preset of xz needs. */
#define XZ_MEMORY_MAX (128 << 20)

struct build_id {
	u8 bytes[BUILD_ID_MAX];
	size_t size; /* 0 if it has none */
};

struct hunt {
	struct elf_file *stripped;
	struct build_id id;
	u32 crc; /* of the file that the link names */
	struct debug_file *found;
};

static struct build_id build_id_read(struct elf_file *f)
{
	GElf_Shdr header;
	Elf_Data *notes = elf_section_read(f, elf_section_named(f, ".note.gnu.build-id", &header));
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
static bool is_of_same_build(const struct hunt *h)
{
	struct build_id id = build_id_read(&h->found->elf);
	size_t room = h->found->elf.room;
	u8 piece[PIECE];
	u32 crc = 0;
	ssize_t got;

	if (h->id.size)
		return !memcmp(&id, &h->id, sizeof(id));
	for (size_t at = 0; at < room && (got = read(h->found->fd, piece, PIECE)) > 0; at += got)
		crc = lzma_crc32(piece, got, crc);
	return crc == h->crc;
}

static bool elf_begin_at(struct hunt *h, int fd)
{
	struct diag ignored;

	debug_file_close(h->found);
	h->found->fd = fd;
	return fd >= 0 && !elf_file_open(&h->found->elf, fd, h->stripped->room, "", &ignored);
}

static bool path_try(struct hunt *h, const char *root, const char *folder, struct text *rest)
{
	struct text path = {};
	struct diag ignored;
	int fd;

	text_printf(&path, "%s%s%s", root, folder, text_string(rest));
	fd = regular_file_open(text_string(&path), &ignored);
	text_free(&path);
	return elf_begin_at(h, fd) && is_of_same_build(h);
}

static bool build_id_try(struct hunt *h, const char *root)
{
	struct text name = {};
	bool is_found;

	for (size_t i = 0; i < h->id.size; i++)
		text_printf(&name, i ? "%02x" : "%02x/", h->id.bytes[i]);
	text_puts(&name, ".debug");
	is_found = h->id.size && path_try(h, root, DEBUG_FOLDER "/.build-id/", &name);
	text_free(&name);
	return is_found;
}

/* The section is a name, and last a checksum. */
static bool link_try(struct hunt *h, const char *root, const char *path)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_FOLDER, "" } };
	struct elf_file *f = h->stripped;
	GElf_Shdr header;
	Elf_Data *link = elf_section_read(f, elf_section_named(f, ".gnu_debuglink", &header));
	const char *name = link ? elf_string(link->d_buf, link->d_size, 0) : "";
	struct text rest = {};
	bool is_found = false;

	if (!*name || strchr(name, '/') || link->d_size < 2 * sizeof(h->crc))
		return false;
	memcpy(&h->crc, (u8 *)link->d_buf + link->d_size - sizeof(h->crc), sizeof(h->crc));
	for (size_t i = 0; !is_found && i < ARRAY_SIZE(places); i++) {
		rest.length = 0;
		text_printf(&rest, "%.*s%s%s", (int)(basename(path) - path), path, places[i][1],
			    name);
		is_found = path_try(h, root, places[i][0], &rest);
	}
	text_free(&rest);
	return is_found;
}

/* Symbols that are too large are done without, so that the file's own still serve. */
static bool unpack(struct elf_file *f, const Elf_Data *packed, int fd)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret state = lzma_stream_decoder(&stream, XZ_MEMORY_MAX, 0);
	u8 piece[PIECE];

	while (state == LZMA_OK) {
		ssize_t size;

		stream.next_out = piece;
		stream.avail_out = PIECE;
		state = lzma_code(&stream, LZMA_FINISH);
		size = stream.next_out - piece;
		if (stream.total_out > f->room / 2 ||
		    !charge_take(&f->charge, size, CLAIM_PASSING) || write(fd, piece, size) != size)
			state = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return state == LZMA_STREAM_END;
}

static bool embedded_try(struct hunt *h)
{
	struct elf_file *f = h->stripped;
	GElf_Shdr header;
	Elf_Data *packed = elf_section_read(f, elf_section_named(f, ".gnu_debugdata", &header));
	int fd = packed ? memfd_create("symbols", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !unpack(f, packed, fd))
		fd_close(&fd);
	return elf_begin_at(h, fd);
}

bool debug_file_open(struct debug_file *out, struct elf_file *f, const char *root, const char *path)
{
	struct hunt h = { f, build_id_read(f), .found = out };

	*out = (struct debug_file){ .fd = -1 };
	if (build_id_try(&h, "") || link_try(&h, "", path))
		return true;
	if (*root && (build_id_try(&h, root) || link_try(&h, root, path)))
		return true;
	return embedded_try(&h);
}

void debug_file_close(struct debug_file *debug)
{
	elf_file_close(&debug->elf);
	fd_close(&debug->fd);
}
