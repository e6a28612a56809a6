// SPDX-License-Identifier: GPL-2.0-only
/* Has an inspector analyse a file; then checks its findings and makes the sites. */
#include "source/spots.h"
#include "source/uprobe/file.h"
#include "source/words.h"

struct request {
	struct definition def;
	analyser *analyse;
	pid_t daemon;
};

/* Only an inspector uses this. analysis_task() fills it in, and the other tasks go on with it. */
static struct analysis analysis;

static int analysis_task(struct message *given, struct message *answer, struct diag *d)
{
	static struct message kept;
	struct analysed_file *f = analysis.files;
	struct request *request;
	int fd;

	kept = *given;
	*given = (struct message){};
	request = message_take(&kept, sizeof(*request));
	request->def.qualifier = message_take_string(&kept);
	request->def.target = message_take_string(&kept);
	analysis = (struct analysis){ &request->def, request->daemon, .file_count = 1,
				      .answer = answer, d };
	fd = regular_file_open(request->def.qualifier, d);
	if (fd < 0)
		return fd;
	f->lease = lease_take(fd, request->daemon);
	f->path = request->def.qualifier;
	f->is_usable = true;
	inspector_drop_privileges();
	return user_code_open(&f->code, fd, f->path, d) ?: request->analyse(&analysis);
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
	const struct analysed_file *f = &analysis.files[*(u32 *)message_take(given, sizeof(u32))];

	probed_file_give(f->code.elf.fd, &f->lease, answer);
	message_put_string(answer, f->path ?: "");
	return 0;
}

/* Fetches a file's descriptors and lease from the inspector, unless that is done already. */
static int file_take(struct resolver *r, struct inspector *in, u32 number)
{
	struct resolution *result = r->result;
	struct message given = {}, answer __cleanup(message_free) = {};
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
	path = probed_file_take(f, &answer) ? message_take_string(&answer) : NULL;
	if (path)
		f->path = number ? arena_strdup(r->arena, path) : r->def->qualifier;
	return path && f->path ? 0 : inspector_answer_refuse(r->def->qualifier, r->d);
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
	text = f->kind == FOUND_PLACE ? "" : message_take_string(answer);
	if (!p->name || strlen(p->name) > 2 * LIMIT_SYMBOL + 1 || !text)
		return inspector_answer_refuse(r->def->qualifier, r->d);
	if (f->kind == FOUND_NOTE)
		return remark_add(r, "note %s", text);
	if (f->kind != FOUND_PLACE) {
		struct site site = site_of(in, p);

		target_fail(r->def, r->d, f->code == E2BIG ? E2BIG : EINVAL, "%s", text);
		return site_skip(r, &site);
	}
	if (!place_take(p, answer) || in->places.count == LIMIT_FILE_SITES)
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
	if (!is_one_name && !words_need_spots(query.words))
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
static int places_read(struct reading *in, analyser *how)
{
	struct resolver *r = in->resolver;
	struct message given = {};
	struct diag absence = {};
	int ret;

	message_put(&given, &(struct request){ *r->def, how, getpid() }, sizeof(struct request));
	message_put_string(&given, r->def->qualifier);
	if (r->def->target)
		message_put_string(&given, r->def->target);
	ret = findings_read(in, analysis_task, &given);
	if (ret == -ESRCH)
		absence = *r->d;
	if (how == functions_analyse && !r->def->omits_clones && (!ret || absence.code))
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

int uprobe_file_resolve(struct resolver *r, analyser *how, typeof(site_add) *add)
{
	struct reading in = { .resolver = r };
	int ret = places_read(&in, how);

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
