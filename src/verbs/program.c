#include "verbs/program.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/type.h"

enum { MOST_REGISTER_BYTES = 256, FEWEST_BYTES_IN_WORDS = 2 };

static bool all_given(const ms_type *const *types, int count) {
  if (count < 0 || count > MS_MAX_OPERANDS) return false;
  for (int i = 0; i < count; i++)
    if (!types[i]) return false;
  return true;
}

static bool suits_its_verb(const ms_program_definition *definition) {
  switch (definition->verb) {
  case MS_MAP: return definition->output_count > 0;
  case MS_FOREACH: return definition->output_count == 0;
  case MS_SCAN:
  case MS_REDUCE:
    return definition->accumulator && definition->input_count > 0 && definition->output_count == 1;
  case MS_FILTER:
    return definition->input_count > 0 && definition->output_count == definition->input_count;
  }
  return false;
}

static bool divides(const ms_type *part, const ms_type *whole, int count) {
  return ms_type_size(part) * count == ms_type_size(whole) &&
         ms_type_align(part) <= ms_type_align(whole);
}

static bool matches_its_parts(const ms_program_definition *whole) {
  if (!whole->by_parts) return true;
  const ms_program_definition *part = &whole->by_parts->definition;
  if (part->verb != whole->verb || (whole->verb != MS_SCAN && whole->verb != MS_REDUCE) ||
      part->input_count != whole->input_count || part->values_size != whole->values_size ||
      part->array_count != whole->array_count ||
      (part->key && whole->key ? !ms_type_equal(part->key, whole->key) : part->key != whole->key))
    return false;
  int count = ms_type_size(whole->accumulator) / ms_type_size(part->accumulator);
  for (int i = 0; i < whole->input_count; i++)
    if (!divides(part->inputs[i], whole->inputs[i], count) &&
        !divides(part->inputs[i], whole->inputs[i], 1))
      return false;
  return count > 1 && divides(part->accumulator, whole->accumulator, count) &&
         divides(part->outputs[0], whole->outputs[0], count);
}

static bool suits_words(const ms_program_definition *definition) {
  int size = definition->accumulator ? ms_type_size(definition->accumulator) : 0;
  return size >= FEWEST_BYTES_IN_WORDS && size <= MOST_REGISTER_BYTES;
}

static bool is_well_formed(const ms_program_definition *definition) {
  return definition->source && all_given(definition->inputs, definition->input_count) &&
         all_given(definition->outputs, definition->output_count) && suits_its_verb(definition) &&
         definition->operator_values_size >= 0 &&
         definition->operator_values_size <= definition->values_size &&
         definition->operator_array_count >= 0 &&
         definition->operator_array_count <= definition->array_count &&
         definition->array_count <= MS_MAX_CAPTURED_ARRAYS && definition->fault_count >= 0;
}

static void visit_types(const ms_program_definition *definition, void (*visit)(const ms_type *)) {
  for (int i = 0; i < definition->input_count; i++) visit(definition->inputs[i]);
  for (int i = 0; i < definition->output_count; i++) visit(definition->outputs[i]);
  if (definition->accumulator) visit(definition->accumulator);
  if (definition->key) visit(definition->key);
}

static void retain_type(const ms_type *type) { ms_type_retain(type); }

static ms_status copy_texts(ms_program_definition *own, const ms_program_definition *given) {
  char **faults = ms_allocate(sizeof(char *) * (given->fault_count + 1));
  own->faults = (const char *const *)faults;
  own->fault_count = 0;
  own->source = ms_duplicate(given->source);
  if (!faults || !own->source) return MS_NO_MEMORY;
  for (; own->fault_count < given->fault_count; own->fault_count++) {
    faults[own->fault_count] = ms_duplicate(given->faults[own->fault_count]);
    if (!faults[own->fault_count]) return MS_NO_MEMORY;
  }
  return MS_OK;
}

static bool has_floats(const ms_type *type) {
  ms_leaf leaves[MS_MAX_ELEMENT_SIZE];
  for (int i = ms_type_leaves(type, leaves) - 1; i >= 0; i--)
    if (leaves[i].kind >= MS_F16) return true;
  return false;
}

static bool outgrows_registers(const ms_type *type) {
  ms_leaf leaves[MS_MAX_ELEMENT_SIZE];
  return ms_type_size(type) > MOST_REGISTER_BYTES ||
         ms_type_leaves(type, leaves) > MS_MOST_REGISTER_SCALARS;
}

static ms_status copy_parts(ms_program *program, const ms_program *given) {
  MS_TRY(ms_program_make(program->runtime, &given->definition, &program->by_parts));
  program->by_parts->whole = program;
  return MS_OK;
}

ms_status ms_program_make(ms_runtime *runtime, const ms_program_definition *definition,
                          ms_program **program) {
  if (!is_well_formed(definition))
    return MS_FAIL(MS_INVALID, "expected a program's source, and types and counts for its verb");
  if (definition->in_words && !suits_words(definition))
    return MS_FAIL(MS_INVALID, "expected in_words only with an accumulator of %d to %d bytes",
                   FEWEST_BYTES_IN_WORDS, MOST_REGISTER_BYTES);
  if (!matches_its_parts(definition))
    return MS_FAIL(MS_INVALID, "expected by_parts to be the same call on the parts of its types");
  ms_program *made = ms_allocate(sizeof *made);
  if (!made) return MS_NO_MEMORY;
  made->runtime = runtime;
  made->definition = *definition;
  made->definition.by_parts = NULL;
  if (definition->verb == MS_FILTER) made->definition.accumulator = ms_type_scalar(MS_I64);
  if (definition->verb == MS_MAP || definition->verb == MS_FOREACH)
    made->definition.accumulator = NULL;
  const ms_type *accumulator = made->definition.accumulator;
  made->rounds_floats = accumulator && has_floats(accumulator) && !definition->operator_is_exact;
  made->accumulates_bytes = accumulator && ms_type_align(accumulator) == 1;
  made->outgrows_registers = accumulator && outgrows_registers(accumulator);
  visit_types(&made->definition, retain_type);
  ms_status status = copy_texts(&made->definition, definition);
  if (status == MS_OK) status = ms_tuning_overrides(&made->overrides);
  if (status == MS_OK && definition->by_parts) status = copy_parts(made, definition->by_parts);
  if (status == MS_OK)
    *program = made;
  else
    ms_program_destroy(made);
  return status;
}

void ms_program_destroy(ms_program *program) {
  if (program->by_parts) ms_program_destroy(program->by_parts);
  ms_program_unload(program);
  const ms_program_definition *definition = &program->definition;
  for (int i = 0; i < definition->fault_count; i++) ms_free((void *)definition->faults[i]);
  ms_free((void *)definition->faults);
  ms_free((void *)definition->source);
  visit_types(definition, ms_type_release);
  ms_text_free(&program->plan_text);
  ms_text_free(&program->kernel_text);
  ms_text_free(&program->cubin);
  ms_free(program);
}

ms_status ms_program_create(ms_runtime *runtime, const ms_program_definition *definition,
                            ms_program **program) {
  MS_TRY(ms_program_make(runtime, definition, program));
  ms_runtime_retain(runtime);
  return MS_OK;
}

void ms_program_release(ms_program *program) {
  if (!program) return;
  ms_runtime *runtime = program->runtime;
  ms_program_destroy(program);
  ms_runtime_release(runtime);
}

static ms_status run_verb(ms_task *task) {
  static ms_status (*const VERBS[])(ms_task *) = {[MS_MAP] = ms_run_map,
                                                  [MS_FOREACH] = ms_run_map,
                                                  [MS_SCAN] = ms_run_scan,
                                                  [MS_REDUCE] = ms_run_scan,
                                                  [MS_FILTER] = ms_run_filter};
  return VERBS[task->program->definition.verb](task);
}

ms_status ms_program_run(ms_program *program, const ms_call *call, ms_results *results) {
  ms_task task;
  MS_TRY(ms_task_begin(&task, program, call));
  return ms_task_end(&task, run_verb(&task), results);
}

ms_status ms_program_explain(ms_program *program, const ms_call *call, int architecture,
                             ms_explanation *explanation) {
  enum { USUAL_ARCHITECTURE = 90, OLDEST = 75, NEWEST = 255 };
  if (architecture && (architecture < OLDEST || architecture > NEWEST))
    return MS_FAIL(MS_INVALID, "expected an architecture such as 90, from 75 up, got %d",
                   architecture);
  ms_task task;
  MS_TRY(ms_task_begin(&task, program, call));
  task.explaining = true;
  if (architecture || !task.target.architecture)
    task.target = ms_target_of_architecture(architecture ? architecture : USUAL_ARCHITECTURE);
  ms_text_free(&program->plan_text);
  ms_text_free(&program->kernel_text);
  ms_text_free(&program->cubin);
  MS_TRY(run_verb(&task));
  bool planned = program->plan_text.length > 0;
  *explanation = (ms_explanation){.plan = planned ? program->plan_text.data
                                                  : "nothing to launch: there are no elements\n",
                                  .kernel = planned ? program->kernel_text.data : "",
                                  .cubin = program->cubin.data,
                                  .cubin_size = program->cubin.length};
  return MS_OK;
}
