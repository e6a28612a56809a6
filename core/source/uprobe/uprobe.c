// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses and resolves probes in files: p and r probes on /PATH:SYMBOL, and u probes, which are USDT.
 * An inspector analyses the file; the daemon checks its findings and makes the sites.
 */
#include <fcntl.h>

#include "base/number.h"
#include "kernel/modules.h"
#include "process/search.h"
#include "source/spots.h"
#include "source/uprobe/file.h"
#include "source/words.h"

/* Finds the library or the program whose name comes before the target's first colon. */
static bool named_file_find(const char *target, char name[NAME_MAX + 1], char path[PATH_MAX])
{
	size_t length = strcspn(target, ":");

	snprintf(name, NAME_MAX + 1, "%.*s", (int)length, target);
	return target[length] && file_search(name, path);
}

/* Replaces such a name by its path. */
static char *uprobe_expand(char *target, struct arena *arena)
{
	char name[NAME_MAX + 1], path[PATH_MAX];
	struct text whole __cleanup(text_free) = {};

	if (!named_file_find(target, name, path))
		return target;
	path_print(path, &whole);
	text_puts(&whole, strchr(target, ':'));
	return whole.failed ? NULL : arena_strndup(arena, whole.data, whole.length);
}

/* NAME:SYMBOL means a file only if no kernel module has that name. */
static bool uprobe_claims(const char *target)
{
	const char *colon = lines_suffix(target);
	char name[NAME_MAX + 1], path[PATH_MAX];

	/* A source file of the kernel has a folder too, and may follow its module. */
	if (target[0] == '/' ||
	    (strchr(target, '/') && !(colon && is_source_file(target, colon - target))))
		return true;
	return named_file_find(target, name, path) && !module_is_loaded(name) &&
	       !module_is_builtin(name) && !module_is_installed(name);
}

/* Finds the colon after the path: that before a quote, else the last that is not in a "::". */
static char *path_end_find(char *word)
{
	char *quote = strstr(word, ":\"");

	if (quote)
		return quote;
	for (char *c = strchr(word, '\0'); c-- > word + 1;)
		if (c[0] == ':' && c[-1] != ':' && c[1] != ':')
			return c;
	return strrchr(word, ':');
}

/* A last ":N" is an offset unless a function or a source file comes between it and the path. */
static bool is_line_suffix(char *word, char *colon)
{
	char *place;
	bool has_place;

	*colon = '\0';
	place = path_end_find(word);
	has_place = place &&
		    (place[1] == '"' ? colon[-1] == '"' :
				       !strchr(place, '/') || is_source_file(place, colon - place));
	*colon = ':';
	return has_place;
}

/* Parses /PATH:PLACE[(SEMAPHORE)], with %return before or after the semaphore. */
static int uprobe_parse(struct definition *def, char *word, struct diag *d)
{
	char *colon, *place, *semaphore, *quoted = NULL;

	def->is_return |= suffix_cut(word, "%return");
	colon = (char *)lines_suffix(word);
	if (colon && is_line_suffix(word, colon) && lines_cut(def, colon, d))
		return diag_code(d);
	place = path_end_find(word);
	if (def->maxactive)
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	if (word[0] != '/' || !place)
		return target_fail(
			def, d, EINVAL,
			"a uprobe is /PATH:SYMBOL or /PATH:OFFSET, with an absolute path");
	*place++ = '\0';
	if (*place == '"') {
		quoted = place + 1;
		place = strchr(quoted, '"');
		if (!place || place == quoted || (place[1] && !strchr("+(%", place[1])))
			return target_fail(
				def, d, EINVAL,
				"the quotes go around a whole name, as in /PATH:\"NAME\"");
		/* The dummy name "_" takes the place of the quoted one, so the rest parses as usual. */
		quoted = memmove(quoted - 1, quoted, place - quoted);
		place[-1] = '\0';
		*place = '_';
		def->is_quoted = true;
		if (path_unescape(def, quoted, d))
			return diag_code(d);
	}
	semaphore = strchr(place, '(');
	if (semaphore) {
		*semaphore++ = '\0';
		if (!suffix_cut(semaphore, ")") || !number_parse(semaphore, &def->semaphore))
			return target_fail(
				def, d, EINVAL,
				"the semaphore is written (OFFSET); a name with parentheses goes in double quotes");
	}
	def->is_return |= suffix_cut(place, "%return");
	if (def->lines.kind && semaphore)
		return target_fail(def, d, EINVAL, "a line takes no semaphore");
	def->qualifier = word;
	if (path_unescape(def, word, d) || place_parse(def, place, d))
		return diag_code(d);
	if (quoted)
		def->target = quoted;
	return 0;
}

static void uprobe_print(const struct definition *def, struct text *out)
{
	path_print(def->shown ?: def->qualifier, out);
	text_putc(out, ':');
	place_print(def, out);
	if (def->semaphore)
		text_printf(out, "(0x%llx)", def->semaphore);
}

/* Parses /PATH:[PROVIDER:]PROBE. */
static int usdt_parse(struct definition *def, char *word, struct diag *d)
{
	char *probe = *word == '/' ? strchr(strrchr(word, '/'), ':') : NULL;

	if (!probe || !probe[1])
		return target_fail(
			def, d, EINVAL,
			"a USDT probe is FILE:[PROVIDER:]PROBE, where FILE is an absolute "
			"path, or the name of a library or a program that is installed");
	if (strchr(probe, '%'))
		return target_fail(def, d, EINVAL, "a USDT probe is one place, and has no return");
	*probe = '\0';
	def->qualifier = word;
	def->target = probe + 1;
	return path_unescape(def, word, d);
}

/* Only an inspector uses this. analysis_task() fills it in, and the other tasks go on with it. */
static struct analysis analysis;

static int analysis_task(struct message *given, struct message *answer, struct diag *d)
{
	static struct message kept;
	struct definition *def;
	int fd;

	kept = *given;
	*given = (struct message){};
	def = message_take(&kept, sizeof(*def));
	analysis = (struct analysis){ def, *(pid_t *)message_take(&kept, sizeof(pid_t)),
				      .answer = answer, d };
	def->qualifier = message_take_string(&kept);
	def->target = message_take_string(&kept);
	fd = regular_file_open(def->qualifier, d);
	if (fd < 0)
		return fd;
	analysis.files->lease = lease_take(fd, analysis.daemon);
	inspector_drop_privileges();
	if (user_code_open(analysis.files, fd, def->qualifier, d))
		return diag_code(d);
	return def->source == &source_usdt ? usdts_analyse(&analysis) :
					     functions_analyse(&analysis);
}

static int spots_task(struct message *given, struct message *answer, struct diag *d)
{
	struct spot_query query = spot_query_take(given);

	return file_spots_search(&analysis, &query);
}

static int places_task(struct message *given, struct message *answer, struct diag *d)
{
	return spots_analyse(&analysis, given);
}

static int file_task(struct message *given, struct message *answer, struct diag *d)
{
	const struct user_code *c = &analysis.files[*(u32 *)message_take(given, sizeof(u32))];

	message_put_fd(answer, open(path_format("/proc/self/fd/%d", c->elf.fd), O_PATH));
	message_put_fd(answer, descriptor_park(c->elf.fd));
	message_put(answer, &c->lease, sizeof(c->lease));
	message_put_string(answer, c->path ?: "");
	return 0;
}

/* Fetches a file's descriptors and lease from the inspector, unless that is done already. */
static int file_take(struct resolver *r, struct inspector *in, u32 number)
{
	struct resolution *result = r->result;
	struct message given = {}, answer __cleanup(message_free) = {};
	const struct lease *lease;
	struct probed_file *f;
	const char *path;

	while (result->library_count < number) {
		f = arena_push(r->arena, result->libraries, result->library_count);
		if (!f)
			return diag_no_memory(r->d);
		*f = PROBED_FILE_INIT;
	}
	f = number ? &result->libraries[number - 1] : &result->file;
	if (f->fd >= 0)
		return 0;
	message_put(&given, &number, sizeof(number));
	if (inspector_run(in, r->def->qualifier, file_task, &given, &answer, r->d))
		return diag_code(r->d);
	lease = message_take(&answer, sizeof(*lease));
	path = message_take_string(&answer);
	if (!lease || !path || answer.fd_count != 2)
		return inspector_answer_refuse(r->def->qualifier, r->d);
	*f = (struct probed_file){ fd_take(&answer.fds[0]), fd_take(&answer.fds[1]), *lease,
				   number ? arena_strdup(r->arena, path) : r->def->qualifier };
	return f->path ? 0 : diag_no_memory(r->d);
}

static bool registers_exist(const struct arch_place *p)
{
	return min(p->base, p->index) >= NO_REGISTER &&
	       max(p->base, p->index) < (int)ARCH_REGISTERS_SIZE;
}

/* Points a vec at the next item of a message. Returns NULL if that is no such array. */
#define array_take(answer, v) \
	((v)->items = message_take_array(answer, sizeof(*(v)->items), &(v)->count))

/* Takes a place's arrays, and returns whether all is sound. */
static bool place_take(struct user_place *p, struct message *answer)
{
	bool is_sound = p->convention < CONVENTIONS;

	if (!array_take(answer, &p->ways) || !array_take(answer, &p->arrivals) ||
	    !array_take(answer, &p->arguments))
		return false;
	vec_for_each(way, &p->ways)
		is_sound &= way->file < PLACE_FILES && way->kind < TRAP_KINDS &&
			    registers_exist(&way->destination);
	vec_for_each(arrival, &p->arrivals)
		is_sound &= arrival->way < p->ways.count;
	vec_for_each(a, &p->arguments)
		is_sound &= registers_exist(&a->place) && memchr(a->text, 0, sizeof(a->text));
	return is_sound && p->arguments.count <= USDT_ARGUMENTS;
}

/* A reading goes through an answer's findings. The answer lies in the resolver's arena. */
struct reading {
	struct resolver *resolver;
	struct inspector inspector;
	vec(const struct user_place *) places;
	struct spots *spots; /* NULL if debug information was not asked */
};

static const struct spot *spot_of(const struct reading *in, const struct user_place *place)
{
	if (in->spots && place->spot)
		return place->spot <= in->spots->count ? &in->spots->items[place->spot - 1] : NULL;
	for_each_spot(spot, in->spots ?: &(struct spots){})
		if (spot->is_asked && spot->position == place->offset)
			return spot;
	return NULL;
}

static struct site site_of(const struct reading *in, const struct user_place *place)
{
	const struct definition *def = in->resolver->def;
	const struct spot *spot = place->spot ? spot_of(in, place) : NULL;

	return (struct site){ .name = place->name,
			      .qualifier = def->shown ?: def->qualifier,
			      .offset = place->in_function,
			      .id = place->offset,
			      .line = spot ? spots_text(in->spots, spot->line) : NULL,
			      .variant = place->convention,
			      .place = place };
}

static int finding_read(struct reading *in, struct finding *f, struct message *answer)
{
	struct resolver *r = in->resolver;
	struct user_place *p = &f->place;
	const char *text;

	p->name = message_take_string(answer);
	text = message_take_string(answer);
	if (!p->name || strlen(p->name) > 2 * LIMIT_SYMBOL + 1 || !text || !place_take(p, answer))
		return inspector_answer_refuse(r->def->qualifier, r->d);
	if (f->kind == FOUND_NOTE)
		return remark_add(r, "note %s", text);
	if (f->kind != FOUND_PLACE) {
		struct site site = site_of(in, p);

		target_fail(r->def, r->d, f->code == E2BIG ? E2BIG : EINVAL, "%s", text);
		return site_skip(r, &site);
	}
	if (in->places.count == LIMIT_FILE_SITES)
		return inspector_answer_refuse(r->def->qualifier, r->d);
	vec_for_each(way, &p->ways)
		if (file_take(r, &in->inspector, way->file))
			return diag_code(r->d);
	return vec_add(&in->places, p) ? diag_no_memory(r->d) : 0;
}

static int findings_read(struct reading *in, inspector_task *task, struct message *given)
{
	struct resolver *r = in->resolver;
	struct finding *finding;
	struct message answer, kept = {};
	int ret;

	if (inspector_run(&in->inspector, r->def->qualifier, task, given, &answer, r->d))
		return diag_code(r->d);
	kept.bytes.length = answer.bytes.length;
	kept.bytes.data = arena_copy(r->arena, answer.bytes.data ?: "", answer.bytes.length);
	message_free(&answer);
	ret = kept.bytes.data ? file_take(r, &in->inspector, 0) : diag_no_memory(r->d);
	while (!ret && (finding = message_take(&kept, sizeof(*finding))))
		ret = finding_read(in, finding, &kept);
	return ret;
}

/* Asks about the places that symbols have given, and about the target's name. */
static int spots_read(struct reading *in)
{
	struct resolver *r = in->resolver;
	const struct definition *def = r->def;
	bool is_one_name = def->target && !def->offset && (def->is_quoted || !is_glob(def->target));
	u64 *positions = arena_alloc(r->arena, in->places.count * sizeof(*positions));
	struct spot_query query = { def->lines, is_one_name ? def->target : "", spot_words(r),
				    positions, in->places.count };
	struct message given = {};

	if (!positions || !query.words)
		return diag_no_memory(r->d);
	/* $argN alone needs no debug information. */
	if (!is_one_name && !query.words[strspn(query.words, " " ASK_PARAMETERS)])
		return 0;
	for (size_t i = 0; i < in->places.count; i++)
		positions[i] = in->places.items[i]->offset;
	if (spots_ask(r, &in->inspector, def->qualifier, spots_task, &given, &query, &in->spots))
		return diag_code(r->d);
	if (!is_one_name || in->spots->absence)
		return is_one_name ? remark_add(r, COPIES_UNSEEN "%s", in->spots->absence) : 0;
	message_put_vec(&given, in->spots);
	return findings_read(in, places_task, &given);
}

/* A function that has no symbol may still have copies. */
static int places_read(struct reading *in)
{
	struct resolver *r = in->resolver;
	struct message given = {};
	struct diag absence = {};
	int ret;

	message_put(&given, r->def, sizeof(*r->def));
	message_put(&given, &(pid_t){ getpid() }, sizeof(pid_t));
	message_put_string(&given, r->def->qualifier);
	if (r->def->target)
		message_put_string(&given, r->def->target);
	ret = findings_read(in, analysis_task, &given);
	if (ret == -ESRCH)
		absence = *r->d;
	if (r->def->source == &source_uprobe && !r->def->omits_clones && (!ret || absence.code))
		ret = spots_read(in);
	if (!ret && absence.code && r->def->is_return && r->first_refusal.code && !in->places.count)
		return diag_fail(
			r->d, ENOENT, 0,
			"no function \"%s\" in %s but inlined ones, which only a p probe sees",
			r->def->target, r->def->qualifier);
	if (ret || in->places.count || r->first_refusal.code)
		return ret;
	if (absence.code)
		return diag_fail(r->d, ENOENT, 0, "%s", absence.text);
	return inspector_answer_refuse(r->def->qualifier, r->d);
}

static const char *site_label(struct resolver *r, const struct site *s)
{
	return s->offset ? arena_printf(r->arena, "%s+0x%llx", s->name, s->offset) : s->name;
}

static int uprobe_resolve(struct resolver *r)
{
	typeof(site_add) *add = r->def->source == &source_usdt ? usdt_site_add : site_add;
	struct reading in = { .resolver = r };
	int ret = places_read(&in);

	inspector_end(&in.inspector);
	if (ret)
		r->d->column = r->def->target_column;
	for (size_t i = 0; !ret && i < in.places.count; i++) {
		struct place_context context = { .place = in.places.items[i] };
		struct site site = site_of(&in, context.place);

		context.site.name = site_label(r, &site);
		context.site.spots = in.spots;
		context.site.spot = spot_of(&in, context.place);
		place_context_fill(&context, r->def->is_return, in.places.count == 1);
		ret = context.site.name ? add(r, &site, &context.site) : diag_no_memory(r->d);
	}
	vec_free(&in.places);
	/* Sites share a program, so each record has its site's number, and the layout has the names. */
	for (size_t n = 0; !ret && n < r->result->attachment_count; n++) {
		struct attachment *a = r->result->attachments[n];
		const char **names = arena_alloc(r->arena, a->site_count * sizeof(*names));

		for (size_t i = 0; names && i < a->site_count; i++)
			names[i] = site_label(r, &a->sites[i]);
		a->plan->layout.site_names = a->plan->kept.layout.site_names = names;
		a->plan->layout.site_name_count = a->plan->kept.layout.site_name_count =
			a->site_count;
		ret = r->arena->failed ? diag_no_memory(r->d) : 0;
	}
	if (!ret && r->result->file.lease.state != LEASE_HELD)
		ret = remark_add(
			r,
			"note the file takes no lease, so nothing makes a writer wait until the probe is out");
	return ret;
}

#define UPROBE_OPERATIONS                                                            \
	.traits = SOURCE_QUALIFIER_IN_SITE | SOURCE_IN_FILES,                        \
	.attachment_size = sizeof(struct uprobe), .default_group = "uprobes",        \
	.expand = uprobe_expand, .print = uprobe_print, .resolve = uprobe_resolve,   \
	.prepare = uprobe_prepare, .attach = uprobe_attach, .detach = uprobe_detach, \
	.release = uprobe_release, .scope_changed = uprobe_scope_changed,            \
	.sites_bytes = uprobe_sites_bytes, .notes_print = uprobe_notes_print

const struct source source_uprobe = {
	.letter = 'p',
	.return_letter = 'r',
	.claims = uprobe_claims,
	.parse = uprobe_parse,
	UPROBE_OPERATIONS,
};

const struct source source_usdt = {
	.letter = 'u',
	.help = "u USDT",
	.example = "/PATH:PROVIDER:PROBE",
	.parse = usdt_parse,
	UPROBE_OPERATIONS,
};
