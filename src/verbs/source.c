/* A kernel's whole text: the prelude, the user's program, a variant as macros, and kernel parts. */
#include "core/embedded.h"
#include "core/type.h"
#include "verbs/program.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PARTS = 26 };
enum { MOST_LOOSE_BYTES = 32 /* that a total keeps in a register each */ };

static const char *const PARTS[][MOST_PARTS] = {
    [MS_ALGORITHM_SCAN] = {"walker.h",   "hardware.cuh",  "hardware_copies.cuh", "dense.cuh",
                           "thread.cuh", "tile.cuh",      "share.cuh",           "stage.cuh",
                           "slice.cuh",  "bulk.cuh",      "swizzle.cuh",         "transfer.cuh",
                           "total.cuh",  "warp.cuh",      "slots.cuh",           "lookback.cuh",
                           "course.cuh", "tile_walk.cuh", "tile_scan.cuh",       "claim.cuh",
                           "sieve.cuh",  "filter.cuh",    "segments.cuh",        "holding.cuh",
                           "scan.cu"},
    [MS_ALGORITHM_PANELS] = {"walker.h", "hardware.cuh", "hardware_copies.cuh", "dense.cuh",
                             "thread.cuh", "tile.cuh", "sweep.cuh", "panel_stage.cuh", "total.cuh",
                             "open_total.cuh", "slots.cuh", "panel_lookback.cuh", "panel_words.cuh",
                             "panel_pack.cuh", "panel.cuh", "panel_tall.cuh", "panel.cu"},
    [MS_ALGORITHM_PIPELINE] = {"walker.h", "hardware.cuh", "hardware_copies.cuh", "dense.cuh",
                               "thread.cuh", "tile.cuh", "sweep.cuh", "panel_stage.cuh",
                               "total.cuh", "open_total.cuh", "slots.cuh", "panel_lookback.cuh",
                               "panel_words.cuh", "panel_pack.cuh", "panel.cuh", "gate.cuh",
                               "pipeline.cu"},
    [MS_ALGORITHM_SHORT] = {"walker.h", "hardware.cuh", "hardware_copies.cuh", "dense.cuh",
                            "thread.cuh", "tile.cuh", "slab.cuh", "total.cuh", "warp.cuh",
                            "short_stage.cuh", "short.cu"},
    [MS_ALGORITHM_SMALL] = {"walker.h", "hardware.cuh", "hardware_copies.cuh", "dense.cuh",
                            "thread.cuh", "slab.cuh", "total.cuh", "slots.cuh", "short_stage.cuh",
                            "small.cu"},
    [MS_ALGORITHM_SERIAL] = {"walker.h", "hardware.cuh", "dense.cuh", "thread.cuh", "serial.cu"},
    [MS_ALGORITHM_MAP] = {"hardware.cuh", "dense.cuh", "thread.cuh", "map.cu"},
    [MS_ALGORITHM_MAP_STAGED] = {"hardware.cuh", "hardware_copies.cuh", "dense.cuh", "thread.cuh",
                                 "tile.cuh", "share.cuh", "stage.cuh", "slice.cuh", "bulk.cuh",
                                 "swizzle.cuh", "transfer.cuh", "map_staged.cu"},
    [MS_ALGORITHM_MAP_TRANSPOSED] = {"hardware.cuh", "dense.cuh", "thread.cuh",
                                     "map_transposed.cu"},
    [MS_ALGORITHM_SCAN_CPU] = {"walker.h", "cursor.h", "scan.c"},
    [MS_ALGORITHM_MAP_CPU] = {"cursor.h", "map.c"},
    [MS_ALGORITHM_CHECK] = {"walker.h", "check.h"}};

static const struct {
  const char *name, *type, *macro;
} NAMED_SLOTS[MS_SLOT_COUNT] = {
    [MS_SLOT_KEYS] = {"keys", "ms_key", "HAS_KEYS"},
    [MS_SLOT_HEADS] = {"heads", "ms_bool", "HAS_HEADS"},
    [MS_SLOT_TAILS] = {"tails", "ms_bool", "HAS_TAILS"},
    [MS_SLOT_INITS] = {"inits", "MS_STORED(ms_accumulator)", "HAS_INITS"},
    [MS_SLOT_CARRIES] = {"carries", "MS_STORED(ms_accumulator)", "HAS_CARRIES"},
    [MS_SLOT_FINALS] = {"finals", "MS_STORED(ms_accumulator)", "HAS_FINALS"},
    [MS_SLOT_SEGMENT_KEYS] = {"segment_keys", "ms_key", "HAS_SEGMENT_KEYS"},
    [MS_SLOT_TALLY] = {"tally", "ms_i64", "HAS_TALLY"}};

static int number_of(int slot) { return slot - (slot < MS_SLOT_KEYS ? 0 : MS_SLOT_OUTPUT); }

const char *ms_slot_name(int slot, char buffer[8]) {
  if (NAMED_SLOTS[slot].name) return NAMED_SLOTS[slot].name;
  (void)snprintf(buffer, 8, "%c%d", slot < MS_SLOT_KEYS ? 'x' : 'y', (uint8_t)number_of(slot));
  return buffer;
}

/* Appends each file under kernels/ whose name starts so, in the order of their names. */
static void append_parts(ms_text *source, const char *start) {
  for (const ms_embedded_file *file = ms_embedded_kernels; file->path; file++)
    if (!strncmp(file->path + strlen("kernels/"), start, strlen(start)))
      ms_text_append(source, file->text, file->size);
}

static void append_part(ms_text *source, const char *name) {
  for (const ms_embedded_file *file = ms_embedded_kernels; file->path; file++)
    if (!strcmp(file->path + strlen("kernels/"), name))
      ms_text_append(source, file->text, file->size);
}

static void define(ms_text *source, const char *name, int value) {
  ms_text_format(source, "#define MS_%s %d\n", name, value);
}

static bool has_slots(const ms_variant *variant, int first, int end) {
  for (int i = 0; i < variant->operand_count; i++)
    if (variant->access[i].slot >= first && variant->access[i].slot < end) return true;
  return false;
}

static void define_names(ms_text *source, const ms_variant *variant, const char *macro, int first,
                         int end) {
  char name[8];
  ms_text_format(source, "#define MS_%s(X)", macro);
  for (int i = 0; i < variant->operand_count; i++)
    if (variant->access[i].slot >= first && variant->access[i].slot < end)
      ms_text_format(source, " X(%s)", ms_slot_name(variant->access[i].slot, name));
  ms_text_format(source, "\n");
}

static void define_operands(ms_text *source, const ms_variant *variant) {
  char name[8];
  ms_text_format(source, "#define MS_OPERANDS(X)");
  for (int i = 0; i < variant->operand_count; i++) {
    const ms_access *access = &variant->access[i];
    int slot = access->slot;
    ms_text_format(source, " \\\n  X(%s, ", ms_slot_name(slot, name));
    if (NAMED_SLOTS[slot].type)
      ms_text_format(source, "%s", NAMED_SLOTS[slot].type);
    else
      ms_text_format(source, "ms_%s_%d", slot < MS_SLOT_KEYS ? "input" : "output", number_of(slot));
    ms_text_format(source, ", %d, %d, %d, %d, %d, %d)", access->row_rank, access->column_rank,
                   access->unit, access->flags, access->stage, access->padding);
  }
  ms_text_format(source, "\n");
  define_names(source, variant, "INPUTS", MS_SLOT_INPUT, MS_SLOT_KEYS);
  define_names(source, variant, "MARKS", MS_SLOT_KEYS, MS_SLOT_OUTPUT);
  define_names(source, variant, "OUTPUTS", MS_SLOT_OUTPUT, MS_SLOT_INITS);
  define_names(source, variant, "EACH_OUTPUTS", MS_SLOT_OUTPUT,
               variant->emit == MS_EMIT_EACH ? MS_SLOT_INITS : 0);
  for (int slot = 0; slot < MS_SLOT_COUNT; slot++)
    if (NAMED_SLOTS[slot].macro)
      define(source, NAMED_SLOTS[slot].macro, has_slots(variant, slot, slot + 1));
}

static void define_options(ms_text *source, const ms_variant *variant) {
  bool segmented = has_slots(variant, MS_SLOT_KEYS, MS_SLOT_OUTPUT);
  define(source, "EMIT", variant->emit);
  define(source, "REDUCES", variant->emit == MS_EMIT_LAST);
  define(source, "FILTERS", variant->emit == MS_EMIT_KEPT);
  define(source, "COUNTS_SEGMENTS", variant->emit == MS_EMIT_SEGMENTS);
  define(source, "HAS_COLUMNS", variant->has_columns);
  define(source, "INTERLEAVED", variant->interleaved);
  define(source, "RELAYED", variant->relayed);
  define(source, "HOLDS", variant->holds);
  define(source, "LINGERS", variant->lingers);
  define(source, "STARTS_SHORT", variant->starts_short);
  define(source, "WINDOWED", variant->windowed);
  define(source, "BATCHED", variant->batched);
  define(source, "SEGMENTED", segmented);
  define(source, "RESTARTS", variant->batched || segmented);
  define(source, "EXCLUSIVE", variant->exclusive);
  define(source, "EMPTY", variant->empty);
  define(source, "ANCHORED", variant->anchored);
  define(source, "WIDENS_BYTES", variant->widens_bytes);
  define(source, "HAS_INIT_VALUE", variant->init_value);
  define(source, "HAS_CARRY_VALUE", variant->carry_value);
  define(source, "HAS_IDENTITY", variant->identity);
}

static void define_geometry(ms_text *source, const ms_variant *variant) {
  define(source, "ARCHITECTURE", variant->architecture);
  define(source, "THREADS", variant->threads);
  define(source, "BLOCKS", variant->blocks);
  define(source, "ROW_WARPS", variant->row_warps);
  define(source, "COLUMN_WARPS", variant->column_warps);
  define(source, "RUN", variant->run);
  define(source, "PACK", variant->pack);
  define(source, "WIDTH", variant->width);
  define(source, "PLAIN_UNROLL", variant->unroll);
  define(source, "BATCH_BYTES", variant->batch_bytes);
  define(source, "PENDING_BATCHES", variant->pending_batches);
  define(source, "GAPPED", variant->gapped);
  define(source, "ONE_RUN", variant->one_run);
  define(source, "READS_AROUND", variant->reads_around);
  define(source, "PASSES_AS_WARPS", variant->passes_as_warps);
  define(source, "DESCENDS", variant->descends);
  define(source, "TALL", variant->tall);
  define(source, "PATCHED", variant->patched);
  define(source, "STAGGERED", variant->staggered);
  define(source, "RAGGED", variant->ragged);
  define(source, "ROWS", variant->tile_rows);
  define(source, "COLUMNS", variant->tile_columns);
  define(source, "TURN_ROWS", variant->turn_rows);
  define(source, "HOSTED_BYTES", variant->hosted_bytes);
  define(source, "JOINERS", variant->joiners);
  define(source, "MOVERS", variant->movers);
  define(source, "NOTES", variant->notes);
  define(source, "WARP_HALO", variant->warp_halo);
  define(source, "SIGHTINGS", variant->sightings);
  define(source, "LEVEL_BYTES", variant->level_bytes);
  define(source, "STAGE_BYTES", variant->stage_bytes);
  define(source, "READ_STAGE_BYTES", variant->read_stage_bytes);
  define(source, "SHARED_BYTES", variant->shared_bytes);
}

static void define_program(ms_text *source, const ms_program *program, bool in_words) {
  const ms_program_definition *definition = &program->definition;
  define(source, "HAS_ARRAYS", definition->array_count > 0);
  define(source, "HAS_INLINE_VALUES",
         definition->values_size > 0 && definition->values_size <= MS_MOST_INLINE_VALUE_BYTES);
  define(source, "CAN_FAULT", definition->fault_count > 0);
  define(source, "LARGE_ACCUMULATOR", program->outgrows_registers && !in_words);
  define(source, "TOTALS_IN_WORDS",
         program->accumulates_bytes && !program->outgrows_registers && !in_words &&
             ms_type_size(definition->accumulator) > MOST_LOOSE_BYTES);
}

/* The accumulator's floats, as runs of one size, for the check to nudge. */
static void define_float_runs(ms_text *source, const ms_type *accumulator) {
  ms_leaf leaves[MS_MAX_ELEMENT_SIZE];
  int count = ms_type_leaves(accumulator, leaves);
  ms_text_format(source, "#define MS_FLOAT_RUNS(X)");
  for (int first = 0, length = 0; first < count; first += length) {
    ms_leaf leaf = leaves[first];
    int size = ms_type_size(ms_type_scalar(leaf.kind));
    for (length = 1; first + length < count; length++) {
      ms_leaf next = leaves[first + length];
      if (next.kind != leaf.kind || next.offset != leaf.offset + length * size) break;
    }
    if (leaf.kind >= MS_F16)
      ms_text_format(source, " X(ms_u%d, %d, %d)", size * 8, leaf.offset, length);
  }
  ms_text_format(source, "\n");
}

static void append_filter(ms_text *source, int inputs) {
  ms_text_format(source, "#define MS_PAIRS(X)");
  for (int i = 0; i < inputs; i++) ms_text_format(source, " X(x%d, y%d)", i, i);
  ms_text_format(source, "\n");
  append_part(source, "filter.h");
}

ms_status ms_write_source(const ms_program *program, const ms_variant *variant, ms_text *source) {
  const ms_program_definition *definition = &program->definition;
  define(source, "IN_WORDS", variant->in_words);
  append_part(source, "prelude.h");
  append_parts(source, "prelude_");
  ms_text_format(source, "\n%s\n", definition->source);
  if (definition->verb == MS_FILTER) append_filter(source, definition->input_count);
  if (variant->algorithm == MS_ALGORITHM_CHECK) define_float_runs(source, definition->accumulator);
  define_program(source, program, variant->in_words);
  define_operands(source, variant);
  define_options(source, variant);
  define_geometry(source, variant);
  append_part(source, "job.h");
  append_part(source, "scatter.h");
  append_part(source, "operands.h");
  for (const char *const *part = PARTS[variant->algorithm]; *part; part++)
    append_part(source, *part);
  return ms_text_status(source);
}
