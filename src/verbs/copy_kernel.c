#include "verbs/copy_kernel.h"

#include "core/error.h"
#include "core/runtime.h"
#include "verbs/program.h"

#include <stdio.h>
#include <string.h>

static const char SOURCE[] = "#define MS_WORDS(type, name, length) type name[length]\n"
                             "typedef struct { %s(ms_u%d, word, %d); } ms_input_0, ms_output_0;\n"
                             "struct ms_values { ms_output_0 element; };\n"
                             "struct ms_arrays { char none; };\n"
                             "typedef struct { ms_input_0 x0; } ms_inputs;\n"
                             "typedef struct { ms_output_0 y0; } ms_outputs;\n"
                             "MS_FN ms_outputs ms_apply(ms_context *context, ms_inputs in) {\n"
                             "  return MS_MAKE(ms_outputs, %s);\n"
                             "}\n";

static void release_copiers(ms_runtime *runtime) {
  while (runtime->copiers) {
    ms_program *copier = runtime->copiers;
    runtime->copiers = copier->next_copier;
    ms_program_destroy(copier);
  }
}

/* Elements are copied as words, so every type of one size and alignment shares a program. */
static ms_status make_copier(ms_runtime *runtime, int size, int word, bool filling,
                             ms_program **copier) {
  char source[sizeof SOURCE + 64];
  (void)snprintf(source, sizeof source, SOURCE,
                 size / word > MS_MOST_REGISTER_SCALARS ? "MS_LONG_ARRAY" : "MS_WORDS", word * 8,
                 size / word, filling ? "context->values->element" : "in.x0");
  const ms_type *type = NULL;
  MS_TRY(ms_type_vector(ms_type_scalar(MS_U8 + __builtin_ctz((unsigned)word)), size / word, &type));
  ms_program_definition definition = {.verb = MS_MAP,
                                      .source = source,
                                      .input_count = !filling,
                                      .output_count = 1,
                                      .inputs = {type},
                                      .outputs = {type},
                                      .values_size = filling ? size : 0};
  ms_status status = ms_program_make(runtime, &definition, copier);
  ms_type_release(type);
  MS_TRY(status);
  (*copier)->next_copier = runtime->copiers;
  runtime->copiers = *copier;
  runtime->release_copiers = release_copiers;
  return MS_OK;
}

static ms_status find_copier(ms_runtime *runtime, int size, int word, bool filling,
                             ms_program **copier) {
  for (*copier = runtime->copiers; *copier; *copier = (*copier)->next_copier) {
    const ms_program_definition *definition = &(*copier)->definition;
    if (definition->input_count == !filling && ms_type_size(definition->outputs[0]) == size &&
        ms_type_align(definition->outputs[0]) == word)
      return MS_OK;
  }
  return make_copier(runtime, size, word, filling, copier);
}

static uint64_t alignment_bits(const ms_region *region) {
  uint64_t bits = (uintptr_t)region->data | (uint64_t)region->element_size;
  for (int axis = 0; axis < region->layout.rank; axis++)
    if (region->layout.shape[axis] > 1) bits |= (uint64_t)region->layout.strides[axis];
  return bits;
}

static ms_status run_copier(ms_device *device, const ms_region *to, const ms_region *from,
                            const void *element) {
  int word = ms_widest_unit(alignment_bits(to) | (from ? alignment_bits(from) : 0) | 8);
  ms_call call = {.values = element};
  ms_task task;
  memset(&task, 0, offsetof(ms_task, operands));
  MS_TRY(find_copier(device->runtime, to->element_size, word, !from, &task.program));
  task.call = &call;
  task.device = device;
  task.target = device->target;
  task.space = to->layout;
  task.emit = MS_EMIT_EACH;
  if (from) ms_task_add(&task, MS_SLOT_INPUT, from);
  ms_task_add(&task, MS_SLOT_OUTPUT, to);
  return ms_launch_map(&task);
}

ms_status ms_copy_by_kernel(ms_device *device, const ms_region *to, const ms_region *from) {
  return run_copier(device, to, from, NULL);
}

ms_status ms_fill_by_kernel(ms_device *device, const ms_region *to, const void *element) {
  return run_copier(device, to, NULL, element);
}
