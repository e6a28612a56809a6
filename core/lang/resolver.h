/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this stage share. */
#ifndef LANG_RESOLVER_H
#define LANG_RESOLVER_H

#include "kernel/tracepoints.h"
#include "lang/plan.h"

/* A value on its way through the steps of a fetch. */
struct place {
	struct value value; /* its field has a type once one is chosen */
	struct ctype ctype; /* of what it is, if known */
	bool raw; /* $argN: hex by default, whatever the C type */
	bool named; /* a pointer that has a name, so :string follows it */
	bool string_by_default; /* such a pointer, followed although nobody asked */
};

/* One site that is being resolved. */
struct resolver {
	struct kernel *kernel;
	struct arena *arena;
	struct diag *d;
	const struct definition *def;
	struct resolution *result;
	struct diag first_refusal;
	const char *module; /* the loaded module that the target names, if any */

	struct plan *plan;
	struct site site;
	struct ctype proto; /* of the function, if known */
	bool proto_is_exact; /* and not that of a clone's original */
	struct tep_event *event;
	const struct layout *outputs, *output; /* of a b probe: all, and this one */
	size_t output_count;
	struct place *own; /* the probe's fields, once names may refer to them */
};

#define resolve_fail(r, column, ...) diag_fail((r)->d, EINVAL, column, __VA_ARGS__)

/* Each calls site_resolve() for the places that the target names. */
int functions_resolve(struct resolver *r);
int uprobes_resolve(struct resolver *r);
int tracepoints_resolve(struct resolver *r);
int outputs_resolve(struct resolver *r);

/*
 * Plans r->site. A site that cannot have the probe is noted as skipped, so
 * these fail only if memory runs out.
 */
int site_resolve(struct resolver *r, enum hook hook, u32 id);
int site_skip(struct resolver *r, enum hook hook);
int remark_add(struct resolver *r, const char *fmt, ...) __printf(2, 3);
int sites_limit_check(struct resolver *r, size_t count);

/* Fills in r->plan from r->def. */
int plan_fill(struct resolver *r);
int filter_resolve(struct resolver *r, const struct filter_spec *spec, struct test **out);

int fetch_resolve(struct resolver *r, const struct fetch *f, struct place *out);
int variable_resolve(struct resolver *r, const struct fetch *f, struct place *out);
/* The name that a field made of this variable has by default, or NULL. */
const char *variable_field_name(const char *variable);
/* A fetch and then its type. */
int operand_resolve(struct resolver *r, const struct field_spec *spec, struct place *out);

int step_add(struct resolver *r, struct place *p, s64 offset, bool user);
/* Makes a string by default the pointer that it was. */
void string_untype(struct place *p);
int member_follow(struct resolver *r, struct place *p, const char *name, bool arrow, int column);
/* Sets the type of a place, and what is read for it. */
void place_set_integer(struct place *p, const struct type *type, size_t size);
void place_set_text(struct place *p, const char *text);

bool has_registers(const struct resolver *r);
size_t parameter_count(const struct resolver *r);
const char *parameter_name(const struct resolver *r, size_t i);
int parameter_resolve(struct resolver *r, size_t i, int column, struct place *out);
int argument_slot_resolve(struct resolver *r, u64 slot, int column, struct place *out);

bool is_output_name(const struct resolver *r, const struct fetch *f);
int output_name_resolve(struct resolver *r, const struct fetch *f, struct place *out);
int event_field_resolve(struct resolver *r, struct tep_format_field *field, struct place *out);
/* Improves a field's type with what the print format does with it. */
int event_field_hint(struct resolver *r, struct tep_format_field *field, struct place *p);

#endif
