// SPDX-License-Identifier: GPL-2.0-only
/* Carries a query to an inspector, and takes the spots from its answer, which is not trusted. */
#include "base/limits.h"
#include "process/dwarf/spots.h"
#include "process/inspector.h"

/* Looking for a member, or printing a type's name, may take this many steps. */
#define TYPE_WEIGHT_MAX 1024

void spot_query_put(const struct spot_query *query, struct message *given)
{
	message_put(given, query, sizeof(*query));
	message_put_string(given, query->name);
	message_put_string(given, query->words);
	message_put(given, query->positions, query->position_count * sizeof(u64));
}

struct spot_query spot_query_take(struct message *given)
{
	struct spot_query query = *(struct spot_query *)message_take(given, sizeof(query));

	query.name = message_take_string(given);
	query.words = message_take_string(given);
	query.positions = message_take_array(given, sizeof(u64), &query.position_count);
	return query;
}

static u64 inner_weight(const u32 *weights, u32 inner, u32 id)
{
	return inner < id ? weights[inner] : TYPE_WEIGHT_MAX;
}

/* Only a pointer to a struct may lead to a later type, so no other walk can go in a circle. */
static u64 type_weigh(const struct btf *btf, u32 id, const u32 *weights)
{
	const struct btf_type *t = btf__type_by_id(btf, id), *to;
	u64 weight = 1;

	if (btf_is_int(t) || btf_is_enum64(t) || btf_is_float(t) || btf_is_fwd(t))
		return 1;
	if (btf_is_array(t))
		return 1 + inner_weight(weights, btf_array(t)->type, id);
	if (btf_is_ptr(t) && (to = btf__type_by_id(btf, t->type)) &&
	    (btf_is_composite(to) || btf_is_fwd(to)))
		return 1;
	if (btf_is_ptr(t) || btf_is_const(t) || btf_is_typedef(t))
		return 1 + inner_weight(weights, t->type, id);
	for (int i = 0; btf_is_composite(t) && i < btf_vlen(t); i++) {
		const struct btf_member *m = btf_members(t) + i;
		const char *name = btf__name_by_offset(btf, m->name_off);

		if (m->type >= id || !name || !*name)
			weight += inner_weight(weights, m->type, id);
	}
	return btf_is_composite(t) ? weight : TYPE_WEIGHT_MAX + 1;
}

static bool spots_are_sound(const struct spots *s)
{
	u32 count = btf__type_cnt(s->btf), *weights = calloc(count, sizeof(*weights));
	bool is_sound = weights && s->items && s->locals && s->steps &&
			s->count <= LIMIT_FILE_SITES;

	for_each_spot(spot, s)
		is_sound &= (u64)spot->first_local + spot->local_count <= s->local_count;
	for (const struct local *l = s->locals; is_sound && l < s->locals + s->local_count; l++)
		is_sound = (u64)l->first_step + l->step_count <= s->step_count &&
			   l->step_count <= LOCATION_STEPS_MAX;
	for (u32 id = 1; is_sound && id < count; id++) {
		weights[id] = min(type_weigh(s->btf, id, weights), ~0U);
		is_sound = weights[id] <= TYPE_WEIGHT_MAX;
	}
	free(weights);
	return is_sound;
}

int spots_take(struct spots *s, struct message *answer, const char *path, struct arena *arena,
	       struct diag *d)
{
	struct message kept = { .bytes.length = answer->bytes.length };
	const u32 *word_size;
	const void *types;
	size_t size;

	kept.bytes.data = arena_copy(arena, answer->bytes.data, answer->bytes.length);
	message_free(answer);
	if (!kept.bytes.data)
		return diag_no_memory(d);
	word_size = message_take(&kept, sizeof(*word_size));
	types = message_take_array(&kept, 1, &size);
	s->btf = types ? btf__new(types, size) : NULL;
	s->items = message_take_array(&kept, sizeof(*s->items), &s->count);
	s->locals = message_take_array(&kept, sizeof(*s->locals), &s->local_count);
	s->steps = message_take_array(&kept, sizeof(*s->steps), &s->step_count);
	if (word_size && s->btf && spots_are_sound(s) && !btf__set_pointer_size(s->btf, *word_size))
		return 0;
	btf__free(s->btf);
	*s = (struct spots){};
	return inspector_answer_refuse(path, d);
}
