// SPDX-License-Identifier: GPL-2.0-only
/* FETCH: registers, names, memory and members. */
#include "base/limits.h"
#include "kernel/arch.h"
#include "lang/resolver.h"

/* The slots that a return probe can carry over from the entry. */
#define ARGUMENT_SLOTS_MAX 32

bool has_registers(const struct resolver *r)
{
	return r->plan->hook != HOOK_FENTRY && r->plan->hook != HOOK_TRACEPOINT &&
	       r->plan->hook != HOOK_OBJECT;
}

/* A process must not be able to point its own probe at kernel memory. */
static enum space space_of(const struct resolver *r, const struct value *v, bool user)
{
	bool from_user = r->plan->hook == HOOK_UPROBE ||
			 (r->event && streq(r->site.scope, "syscalls"));

	if (user)
		return SPACE_USER;
	if (v->source == SOURCE_HELPER)
		return SPACE_BY_ADDRESS;
	if (v->source >= SOURCE_TEXT && v->source <= SOURCE_REL_LOC &&
	    v->source != SOURCE_CONTEXT_WORD && !v->step_count)
		return SPACE_KERNEL;
	return from_user ? SPACE_USER : SPACE_BY_ADDRESS;
}

int step_add(struct resolver *r, struct place *p, s64 offset, bool user)
{
	struct value *v = &p->value;
	/* A copy: the place may be one of the probe's fields. */
	struct step *steps = arena_alloc(r->arena, (v->step_count + 1) * sizeof(*steps));

	if (!steps)
		return diag_no_memory(r->d);
	if (v->step_count)
		memcpy(steps, v->steps, v->step_count * sizeof(*steps));
	steps[v->step_count] = (struct step){ offset, space_of(r, v, user) };
	v->steps = steps;
	v->step_count++;
	v->bit_offset = v->bit_width = 0;
	return 0;
}

void string_untype(struct place *p)
{
	if (!p->string_by_default)
		return;
	p->value.step_count--;
	p->value.field = (struct field){};
	p->string_by_default = false;
	p->named = true;
}

static int deref_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	int ret = fetch_resolve(r, f->inner, p);
	struct value *v = &p->value;
	if (ret)
		return ret;
	string_untype(p);
	if (v->field.shape != SHAPE_INTEGER || v->field.count)
		return resolve_fail(r, f->inner->column,
				    "this is not an address, so nothing can be read through it");
	*p = (struct place){ .value = { .source = v->source,
					.constant = v->constant,
					.context_size = v->context_size,
					.steps = v->steps,
					.step_count = v->step_count } };
	return step_add(r, p, (s64)f->number, f->user);
}

static int not_a(struct resolver *r, struct ctype type, int column, const char *what)
{
	struct text name = {};

	ctype_print(type, "", &name);
	diag_set(r->d, EINVAL, column, "what comes before this is of type \"%s\", %s",
		 text_string(&name), what);
	text_free(&name);
	return -EINVAL;
}

static int member_place(struct resolver *r, struct place *p, const struct member *m, bool arrow)
{
	u32 unit = m->bit_width ? ctype_size(m->type) * 8 : 8;
	struct value *v = &p->value;
	u32 first_bit;
	s64 offset;
	int ret;

	/* In a packed struct a bitfield may straddle its type's unit. */
	if (!unit || m->bit_offset % unit + m->bit_width > unit)
		unit = 8;
	first_bit = m->bit_offset % unit;
	offset = (m->bit_offset - first_bit) / 8;
	if (!arrow)
		offset += v->steps[--v->step_count].offset;
	ret = step_add(r, p, offset, false);
	v->field = (struct field){};
	v->bit_offset = first_bit;
	v->bit_width = m->bit_width;
	v->load_size = m->bit_width && first_bit + m->bit_width > unit ? 8 : unit / 8;
	p->ctype = m->type;
	p->raw = false;
	p->named = true;
	return ret;
}

int member_follow(struct resolver *r, struct place *p, const char *name, bool arrow, int column)
{
	struct ctype owner = arrow ? ctype_pointee(p->ctype) : p->ctype;
	const struct btf_type *bare = ctype_bare(p->ctype);
	struct suggestion near = suggestion_for(name);
	struct member m;

	if (!p->ctype.btf)
		return resolve_fail(
			r, column,
			"BTF gives no type for what comes before \"%s\"; use an offset, as in +8(...)",
			name);
	if (!btf_is_composite(ctype_bare(owner)))
		return not_a(r, p->ctype, column,
			     btf_is_composite(bare)	? "not a pointer; use \".\"" :
			     btf_is_ptr(bare) && !arrow ? "a pointer; use \"->\"" :
							  "which has no members");
	if (!arrow && !p->value.step_count)
		return not_a(r, p->ctype, column,
			     "passed in registers, where members cannot be reached");
	if (ctype_member(owner, name, &m, &near))
		return member_place(r, p, &m, arrow);
	diag_set(r->d, ENOENT, column, "%s %s has no member \"%s\"",
		 btf_is_union(ctype_bare(owner)) ? "union" : "struct", ctype_name(owner), name);
	return suggestion_add(&near, r->d);
}

static int register_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	struct suggestion near = suggestion_for(f->name);

	if (!has_registers(r))
		return resolve_fail(
			r, f->column,
			"this kind of probe has no registers; name an argument or a field");
	for (const struct arch_register *reg = arch_registers; reg->name; reg++) {
		bool whole = streq(f->name, reg->name) || streq(f->name, reg->full_name);

		suggestion_offer(&near, reg->name);
		if (!whole && !streq(f->name, reg->half_name))
			continue;
		p->value = (struct value){ .source = SOURCE_CONTEXT_WORD,
					   .constant = reg->offset,
					   .context_size = 8,
					   .bit_width = whole ? 0 : 32 };
		return 0;
	}
	diag_set(r->d, EINVAL, f->column, "no register \"%%%s\"", f->name);
	return suggestion_add(&near, r->d);
}

static int symbol_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	struct suggestion near = suggestion_for(f->name);
	const struct ksym *found;
	struct ksyms *all;
	int ret;

	if (r->plan->hook == HOOK_UPROBE)
		return resolve_fail(
			r, f->column,
			"a uprobe cannot read a symbol; use @+OFFSET, an offset in its file");
	ret = kernel_symbols(r->kernel, &all, r->d);
	if (ret)
		return ret;
	found = ksyms_named(all, f->name);
	if (found) {
		p->value.constant = found->address + f->number;
		return step_add(r, p, 0, false);
	}
	vec_for_each(symbol, &all->symbols)
		suggestion_offer(&near, symbol->name);
	diag_set(r->d, ENOENT, f->column, "no symbol \"%s\" in this kernel", f->name);
	return suggestion_add(&near, r->d);
}

size_t parameter_count(const struct resolver *r)
{
	const struct btf_type *proto = ctype_bare(r->proto);
	size_t count = btf_is_func_proto(proto) ? btf_vlen(proto) : 0;

	/* Not the "..." of a variadic function. */
	return count - (count && !btf_params(proto)[count - 1].type);
}

static struct ctype parameter_type(const struct resolver *r, size_t i)
{
	return ctype_at(r->proto, btf_params(ctype_bare(r->proto))[i].type);
}

const char *parameter_name(const struct resolver *r, size_t i)
{
	return btf__name_by_offset(r->proto.btf, btf_params(ctype_bare(r->proto))[i].name_off);
}

int argument_slot_resolve(struct resolver *r, u64 slot, int column, struct place *p)
{
	enum hook hook = r->plan->hook;

	if (hook == HOOK_TRACEPOINT || hook == HOOK_CLOCK || hook == HOOK_OBJECT)
		return resolve_fail(r, column, "this kind of probe has no arguments");
	if (hook == HOOK_KPROBE && r->site.offset > ARCH_ENTRY_SLACK)
		return resolve_fail(
			r, column,
			"arguments are known only at a function's entry; at an offset use registers");
	if (slot >= ARGUMENT_SLOTS_MAX)
		return diag_fail(r->d, E2BIG, column, "past the limit of %d arguments",
				 ARGUMENT_SLOTS_MAX);
	p->value = (struct value){ .source = SOURCE_ARGUMENT, .constant = slot };
	r->plan->entry_arguments |= 1U << slot;
	/* An integer can be loaded from the context; a pointer would come typed. */
	if (hook == HOOK_FENTRY && btf_is_int(ctype_bare(p->ctype)))
		p->value = (struct value){ .source = SOURCE_CONTEXT_WORD,
					   .constant = slot * 8,
					   .context_size = 8 };
	return 0;
}

int parameter_resolve(struct resolver *r, size_t i, int column, struct place *p)
{
	u32 slot = 0;

	for (size_t before = 0; before <= i; before++) {
		u32 slots = arch_argument_slots(ctype_size(parameter_type(r, before)));

		if (!slots)
			return resolve_fail(
				r, column,
				"%s is a large struct passed by value, which hides the arguments from there on; use registers",
				parameter_name(r, before));
		slot += before < i ? slots : 0;
	}
	p->ctype = parameter_type(r, i);
	p->named = true;
	return argument_slot_resolve(r, slot, column, p);
}

static int name_unknown(struct resolver *r, const struct fetch *f, struct suggestion *near)
{
	const char *variable = variable_field_name(f->name);

	if (r->event) {
		diag_set(r->d, ENOENT, f->column, "%s has no field \"%s\"; it has", r->site.name,
			 f->name);
		for (struct tep_format_field *field = r->event->format.fields; field;
		     field = field->next)
			diag_append(r->d, " %s", field->name);
	} else if (r->proto.btf) {
		diag_set(r->d, ENOENT, f->column, "%s has no argument \"%s\"; it has%s",
			 r->site.name, f->name, parameter_count(r) ? "" : " none");
		for (size_t i = 0; i < parameter_count(r); i++)
			diag_append(r->d, " %s", parameter_name(r, i));
	} else {
		diag_set(
			r->d, ENOENT, f->column,
			"\"%s\" is unknown: %s has no BTF that names arguments; use $arg1 or a register",
			f->name, r->site.name);
	}
	if (variable || streq(f->name, "retval") || streq(f->name, "comm")) {
		diag_append(r->d, "; did you mean \"$%s\"?", f->name);
		return -ENOENT;
	}
	return suggestion_add(near, r->d);
}

/* The names that the kernel's filters give to what every event has. */
static const char *common_variable(const char *name)
{
	static const char *const common[][2] = {
		{ "comm", "comm" },	 { "COMM", "comm" }, { "common_comm", "comm" },
		{ "cpu", "cpu" },	 { "CPU", "cpu" },   { "common_cpu", "cpu" },
		{ "common_pid", "tid" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(common); i++)
		if (streq(name, common[i][0]))
			return common[i][1];
	return NULL;
}

static int name_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	struct suggestion near = suggestion_for(f->name);
	struct fetch common = { .column = f->column, .name = common_variable(f->name) };

	for (size_t i = 0; r->own && i < r->plan->field_count; i++) {
		if (streq(r->own[i].value.field.name, f->name)) {
			*p = r->own[i];
			return 0;
		}
		suggestion_offer(&near, r->own[i].value.field.name);
	}
	for (size_t i = 0; i < parameter_count(r); i++) {
		if (streq(parameter_name(r, i), f->name))
			return parameter_resolve(r, i, f->column, p);
		suggestion_offer(&near, parameter_name(r, i));
	}
	for (struct tep_format_field *field = r->event ? r->event->format.fields : NULL; field;
	     field = field->next) {
		if (streq(field->name, f->name))
			return event_field_resolve(r, field, p);
		suggestion_offer(&near, field->name);
	}
	if (common.name && (r->own || r->event))
		return variable_resolve(r, &common, p);
	return name_unknown(r, f, &near);
}

int fetch_resolve(struct resolver *r, const struct fetch *f, struct place *p)
{
	*p = (struct place){};
	if (is_output_name(r, f))
		return output_name_resolve(r, f, p);
	switch (f->kind) {
	case FETCH_REGISTER:
		return register_resolve(r, f, p);
	case FETCH_VARIABLE:
		return variable_resolve(r, f, p);
	case FETCH_NAME:
		return name_resolve(r, f, p);
	case FETCH_SYMBOL:
		return symbol_resolve(r, f, p);
	case FETCH_ADDRESS:
	case FETCH_NUMBER:
		p->value.constant = f->number;
		return f->kind == FETCH_ADDRESS ? step_add(r, p, 0, false) : 0;
	case FETCH_FILE_OFFSET:
		if (r->plan->hook != HOOK_UPROBE || r->def->is_return)
			return resolve_fail(
				r, f->column,
				"only an entry uprobe can read at an offset in its file");
		p->value = (struct value){ .source = SOURCE_CONTEXT_WORD,
					   .constant = ARCH_IP,
					   .context_size = 8 };
		return step_add(r, p, (s64)(f->number - r->site.offset), true);
	case FETCH_STRING:
		place_set_text(p, f->name);
		return step_add(r, p, 0, false);
	case FETCH_DEREF:
		return deref_resolve(r, f, p);
	default:
		return fetch_resolve(r, f->inner, p) ?:
			       member_follow(r, p, f->name, f->kind == FETCH_ARROW, f->column);
	}
}
