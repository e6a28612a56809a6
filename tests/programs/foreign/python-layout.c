// SPDX-License-Identifier: GPL-2.0-only
/* Compares the tracer's row for a version of Python with the headers that this is compiled with. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "process/python.h"

#define SAME(ours, theirs) \
	((ours) == (theirs) || printf("%s is %ld, not %ld\n", #ours, (long)(theirs), (long)(ours)))
#define AT(ours, type, member) SAME(ours, offsetof(type, member))

int main(void)
{
	static const struct python_layout layouts[] = PYTHON_LAYOUTS;
	const struct python_layout *l = &layouts[PY_MINOR_VERSION];
	PyASCIIObject ascii = { .state = { .kind = 1, .compact = 1, .ascii = 1 } };
	PyASCIIObject wide = { .state = { .kind = 4, .compact = 1 } };

	SAME(l->has_cframes, PY_MINOR_VERSION < 13);
	SAME(l->states_offsets, PY_MINOR_VERSION >= 13);
#if PY_MINOR_VERSION < 13
	AT(l->runtime_interpreters, _PyRuntimeState, interpreters.head);
	AT(l->interpreter_next, PyInterpreterState, next);
	AT(l->interpreter_threads, PyInterpreterState, threads.head);
	AT(l->thread_frame, PyThreadState, cframe);
	AT(l->cframe_frame, _PyCFrame, current_frame);
	AT(l->cframe_frame + 8, _PyCFrame, previous);
	AT(l->frame_code, _PyInterpreterFrame, f_code);
	AT(l->frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	AT(l->runtime_interpreters, _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
	AT(l->interpreter_next, _PyRuntimeState, debug_offsets.interpreter_state.next);
	AT(l->interpreter_threads, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
	AT(l->thread_frame, PyThreadState, current_frame);
	AT(l->frame_code, _PyInterpreterFrame, f_executable);
	AT(l->frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 12
	AT(l->code_version, PyCodeObject, co_version);
#endif
	SAME(PYTHON_OWNER_ENTRY, FRAME_OWNED_BY_FRAME_OBJECT + 1);
	SAME(PYTHON_OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
	AT(offsetof(_PyRuntimeState, interpreters.head) + 8, _PyRuntimeState, interpreters.main);
	AT(PYTHON_THREAD_NEXT, PyThreadState, next);
	AT(l->frame_previous, _PyInterpreterFrame, previous);
	AT(l->frame_owner, _PyInterpreterFrame, owner);
	AT(l->code_first_line, PyCodeObject, co_firstlineno);
	AT(l->code_first_traceable, PyCodeObject, _co_firsttraceable);
	AT(l->code_instructions, PyCodeObject, co_code_adaptive);
	AT(PYTHON_CODE_FILE, PyCodeObject, co_filename);
	AT(PYTHON_CODE_NAME, PyCodeObject, co_qualname);
	AT(PYTHON_CODE_LINES, PyCodeObject, co_linetable);
	AT(PYTHON_TYPE_BASIC_SIZE, PyTypeObject, tp_basicsize);
	AT(PYTHON_OBJECT_SIZE, PyVarObject, ob_size);
	AT(PYTHON_OBJECT_SIZE, PyASCIIObject, length);
	AT(PYTHON_BYTES_DATA, PyBytesObject, ob_sval);
	AT(PYTHON_TEXT_STATE, PyASCIIObject, state);
	SAME(l->text_ascii_data, sizeof(PyASCIIObject));
	SAME(l->text_other_data, sizeof(PyCompactUnicodeObject));
	SAME(PYTHON_TEXT_COMPACT | PYTHON_TEXT_ASCII | 1 << 2, *(unsigned char *)&ascii.state);
	SAME(PYTHON_TEXT_COMPACT, *(unsigned char *)&wide.state & *(unsigned char *)&ascii.state);
	SAME(PYTHON_TEXT_WIDTH(*(unsigned char *)&wide.state), 4);
	printf("checked 3.%d\n", PY_MINOR_VERSION);
}
#endif
