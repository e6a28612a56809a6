/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACEFS_BPF_PMU_H
#define TRACEFS_BPF_PMU_H

int tracefs_bpf_pmu_register(void);
void tracefs_bpf_pmu_unregister(void);

#endif
