/* SPDX-License-Identifier: GPL-2.0-only */
/* The limits that the manual states. A refusal names the one it met. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#define LIMIT_LINE 4096
#define LIMIT_FIELDS 128
#define LIMIT_NESTING 32
#define LIMIT_STRING 4095
#define LIMIT_PATTERN 128
#define LIMIT_PROBES 1024
#define LIMIT_INSTANCES 64
#define LIMIT_SITES 2048
#define LIMIT_EVENT_PROGRAMS 64
#define LIMIT_OPEN_FILES 4096
#define LIMIT_TABLE_KEYS 65536

#define LIMIT_NAME 63
#define LIMIT_FIELD_NAME 32
#define LIMIT_ARRAY 64
#define LIMIT_MAXACTIVE 4096
#define LIMIT_STACK_WORD 2048
#define LIMIT_FRAMES 127
#define LIMIT_PATH_PARTS 32
#define LIMIT_OUTPUT_GLOB 256
#define LIMIT_KEY_STRING 255
#define LIMIT_KEY_BYTES 3840

#endif
