/* Programs, and the calls of them that the verbs make. */
#include <limits.h>
#include <string.h>

#include "lua/binding_support.h"

enum { DEFINITION = 1, STACK_NEEDED = 2 * MS_MAX_OPERANDS + LUA_MINSTACK };

/* The arguments of a call, which lua/moonstride/ffi/programs.lua documents. */
enum { PROGRAM = 1, OUTPUTS, INPUTS, VALUES, ARRAYS, EXTRAS, AXES, CHECK, IDENTITY };
enum { ARGUMENT_COUNT = IDENTITY };

/* The handle keeps what is needed to check a call before C reads from it. */
typedef struct program_handle {
  ms_program *program;
  ms_verb verb;
  int input_count, output_count, array_count;
  size_t values_size, accumulator_size;
  unsigned explanations;
} program_handle;

static void release_program(void *program) { ms_program_release(program); }

static const ms_lua_class program_class = {"moonstride.program", "a program", release_program};

/* ---- Definitions ---- */

static int optional_count(lua_State *lua, const char *name) {
  int count = lua_getfield(lua, DEFINITION, name) == LUA_TNIL ? 0 : ms_lua_check_int(lua, -1, name);
  if (count < 0) ms_lua_raise(lua, "expected a count for %s, got %d", name, count);
  lua_pop(lua, 1);
  return count;
}

static void read_numbers(lua_State *lua, ms_program_definition *definition) {
  static const char *const verbs[] = {"map", "foreach", "scan", "reduce", "filter", NULL};
  lua_getfield(lua, DEFINITION, "verb");
  definition->verb = (ms_verb)luaL_checkoption(lua, -1, NULL, verbs);
  if (lua_getfield(lua, DEFINITION, "written_arrays") != LUA_TNIL) {
    definition->written_arrays = (uint32_t)ms_lua_check_integer(lua, -1, "written_arrays");
  }
  lua_getfield(lua, DEFINITION, "operator_is_exact");
  definition->operator_is_exact = lua_toboolean(lua, -1);
  lua_getfield(lua, DEFINITION, "operator_compares");
  definition->operator_compares = lua_toboolean(lua, -1);
  lua_getfield(lua, DEFINITION, "in_words");
  definition->in_words = lua_toboolean(lua, -1);
  lua_pop(lua, 5);
  definition->values_size = optional_count(lua, "values_size");
  definition->array_count = optional_count(lua, "array_count");
  definition->operator_values_size = optional_count(lua, "operator_values_size");
  definition->operator_array_count = optional_count(lua, "operator_array_count");
  definition->cost = optional_count(lua, "cost");
}

static void replace_type_by_handle(lua_State *lua) {
  if (!lua_istable(lua, -1)) return;
  lua_getfield(lua, -1, "handle");
  lua_remove(lua, -2);
}

static int push_type_handles(lua_State *lua, const char *name) {
  bool given = lua_getfield(lua, DEFINITION, name) != LUA_TNIL;
  int list = lua_gettop(lua);
  int count = given ? ms_lua_check_list(lua, list, name, MS_MAX_OPERANDS) : 0;
  for (int i = 1; i <= count; i++) {
    lua_rawgeti(lua, list, i);
    replace_type_by_handle(lua);
  }
  lua_remove(lua, list);
  return count;
}

static const ms_type *pop_type(lua_State *lua, bool optional) {
  bool absent = optional && lua_isnil(lua, -1);
  const ms_type *type = absent ? NULL : ms_lua_check_type(lua, -1);
  lua_pop(lua, 1);
  return type;
}

/* Nothing may allocate between this and the use of the types. */
static void read_types(lua_State *lua, ms_program_definition *definition) {
  definition->input_count = push_type_handles(lua, "inputs");
  definition->output_count = push_type_handles(lua, "outputs");
  lua_getfield(lua, DEFINITION, "accumulator");
  replace_type_by_handle(lua);
  lua_getfield(lua, DEFINITION, "key");
  replace_type_by_handle(lua);
  definition->key = pop_type(lua, true);
  definition->accumulator = pop_type(lua, true);
  for (int i = definition->output_count; i-- > 0;) definition->outputs[i] = pop_type(lua, false);
  for (int i = definition->input_count; i-- > 0;) definition->inputs[i] = pop_type(lua, false);
}

static int create_program(lua_State *lua) {
  luaL_checktype(lua, DEFINITION, LUA_TTABLE);
  luaL_checkstack(lua, STACK_NEEDED, NULL);
  ms_program_definition definition = {0};
  read_numbers(lua, &definition);
  lua_getfield(lua, DEFINITION, "by_parts");
  int by_parts = lua_gettop(lua);
  lua_getfield(lua, DEFINITION, "source");
  definition.source = ms_lua_check_text(lua, -1, "source");
  if (lua_getfield(lua, DEFINITION, "faults") != LUA_TNIL) {
    definition.fault_count = ms_lua_check_list(lua, -1, "faults", INT_MAX);
  }
  int fault_list = lua_gettop(lua);
  size_t fault_bytes = (size_t)definition.fault_count * sizeof(char *);
  const char **faults = (const char **)lua_newuserdatauv(lua, fault_bytes, 0);
  program_handle *handle = ms_lua_push_handle(lua, &program_class, sizeof *handle);

  read_types(lua, &definition);
  if (!lua_isnil(lua, by_parts))
    definition.by_parts = ms_lua_check_pointer(lua, by_parts, &program_class);
  for (int i = 0; i < definition.fault_count; i++) {
    lua_rawgeti(lua, fault_list, i + 1);
    faults[i] = ms_lua_check_bytes(lua, -1, "a fault", NULL);
    lua_pop(lua, 1);
  }
  definition.faults = faults;
  ms_lua_check_status(lua, ms_program_create(ms_lua_runtime(lua), &definition, &handle->program));
  handle->verb = definition.verb;
  handle->input_count = definition.input_count;
  handle->output_count = definition.output_count;
  handle->array_count = definition.array_count;
  handle->values_size = (size_t)definition.values_size;
  if (definition.accumulator) handle->accumulator_size = ms_type_size(definition.accumulator);
  return 1;
}

/* ---- Calls ---- */

static program_handle *check_program(lua_State *lua) {
  ms_lua_check_pointer(lua, PROGRAM, &program_class);
  return lua_touserdata(lua, PROGRAM);
}

static bool has_extras(lua_State *lua) {
  if (!lua_toboolean(lua, EXTRAS)) return false;
  if (!lua_istable(lua, EXTRAS) || lua_getmetatable(lua, EXTRAS)) {
    ms_lua_raise(lua, "expected a plain table for a call's extras");
  }
  return true;
}

/* Pushes the field only if it is set. */
static bool push_extra(lua_State *lua, const char *name) {
  lua_getfield(lua, EXTRAS, name);
  if (lua_toboolean(lua, -1)) return true;
  lua_pop(lua, 1);
  return false;
}

static bool flag(lua_State *lua, const char *name) {
  bool set = push_extra(lua, name);
  if (set) lua_pop(lua, 1);
  return set;
}

static ms_array *pop_array(lua_State *lua) {
  ms_array *array = ms_lua_check_array(lua, -1);
  lua_pop(lua, 1);
  return array;
}

static ms_array *optional_array(lua_State *lua, const char *name) {
  return push_extra(lua, name) ? pop_array(lua) : NULL;
}

static const void *check_sized(lua_State *lua, int index, const char *name, size_t expected) {
  size_t size = 0;
  const char *bytes = ms_lua_check_bytes(lua, index, name, &size);
  if (size != expected) {
    ms_lua_raise(lua, "expected %I bytes for %s, got %I", (lua_Integer)expected, name,
                 (lua_Integer)size);
  }
  return bytes;
}

static void check_count(lua_State *lua, int index, const char *name, int expected) {
  int count = ms_lua_check_list(lua, index, name, expected);
  if (count != expected) ms_lua_raise(lua, "expected %d %s, got %d", expected, name, count);
}

static void read_inputs(lua_State *lua, int count, ms_input *inputs) {
  if (count == 1 && !lua_istable(lua, INPUTS)) {
    inputs[0].array = ms_lua_check_array(lua, INPUTS);
    return;
  }
  if (count > 0) check_count(lua, INPUTS, "inputs", count);
  for (int i = 0; i < count; i++) {
    if (lua_rawgeti(lua, INPUTS, i + 1) != LUA_TNUMBER) {
      inputs[i].array = pop_array(lua);
      continue;
    }
    int axis = ms_lua_check_int(lua, -1, "an axis");
    if (axis == 0) ms_lua_raise(lua, "expected an axis that counts from 1, got 0");
    inputs[i].axis = axis > 0 ? axis - 1 : axis;
    lua_pop(lua, 1);
  }
}

/* Gives the number of outputs that are left for the call to make. */
static int read_outputs(lua_State *lua, int count, ms_array **outputs) {
  if (!lua_toboolean(lua, OUTPUTS)) return count;
  if (count == 1 && !lua_istable(lua, OUTPUTS)) {
    outputs[0] = ms_lua_check_array(lua, OUTPUTS);
    return 0;
  }
  ms_lua_check_list(lua, OUTPUTS, "outputs", count);
  int missing = 0;
  for (int i = 0; i < count; i++) {
    lua_rawgeti(lua, OUTPUTS, i + 1);
    outputs[i] = lua_toboolean(lua, -1) ? ms_lua_check_array(lua, -1) : NULL;
    missing += !outputs[i];
    lua_pop(lua, 1);
  }
  return missing;
}

static void read_captures(lua_State *lua, const program_handle *handle, ms_call *call) {
  if (handle->values_size > 0) {
    call->values = check_sized(lua, VALUES, "values", handle->values_size);
  }
  if (handle->array_count > 0) check_count(lua, ARRAYS, "arrays", handle->array_count);
  for (int i = 0; i < handle->array_count && i < MS_MAX_CAPTURED_ARRAYS; i++) {
    lua_rawgeti(lua, ARRAYS, i + 1);
    call->arrays[i] = pop_array(lua);
  }
}

/* The table of extras keeps a string alive. */
static ms_seed read_seed(lua_State *lua, const char *name, size_t size) {
  if (!push_extra(lua, name)) return (ms_seed){0};
  if (lua_type(lua, -1) != LUA_TSTRING) return (ms_seed){.array = pop_array(lua)};
  ms_seed seed = {.value = check_sized(lua, -1, name, size)};
  lua_pop(lua, 1);
  return seed;
}

static void read_extras(lua_State *lua, size_t accumulator_size, ms_call *call) {
  if (push_extra(lua, "device")) {
    call->device = ms_lua_check_device(lua, -1);
    lua_pop(lua, 1);
  }
  if (push_extra(lua, "shape")) {
    call->rank = ms_lua_check_integers(lua, lua_gettop(lua), "shape", call->shape);
    lua_pop(lua, 1);
  }
  if (accumulator_size == 0) return;
  call->init = read_seed(lua, "init", accumulator_size);
  call->carry = read_seed(lua, "carry", accumulator_size);
  call->keys = optional_array(lua, "keys");
  call->heads = optional_array(lua, "heads");
  call->tails = optional_array(lua, "tails");
  call->exclusive = flag(lua, "exclusive");
  call->reverse = flag(lua, "reverse");
  call->final = flag(lua, "final");
}

static void read_call(lua_State *lua, const program_handle *handle, ms_call *call) {
  if (!handle->program) check_program(lua); /* a finaliser may have closed it */
  memset(call, 0, sizeof *call);
  read_inputs(lua, handle->input_count, call->inputs);
  read_outputs(lua, handle->output_count, call->outputs);
  read_captures(lua, handle, call);
  if (has_extras(lua)) read_extras(lua, handle->accumulator_size, call);
  if (handle->accumulator_size == 0) return;
  if (!lua_isnil(lua, AXES)) call->axis_count = ms_lua_check_axes(lua, AXES, "axes", call->axes);
  call->check = lua_toboolean(lua, CHECK);
  if (lua_toboolean(lua, IDENTITY)) {
    call->identity = check_sized(lua, IDENTITY, "identity", handle->accumulator_size);
  }
}

typedef struct running {
  const program_handle *handle;
  bool has_extras;
  ms_results results;
} running;

static ms_status run_step(lua_State *lua, void *context) {
  running *state = context;
  ms_call call;
  read_call(lua, state->handle, &call);
  if (state->has_extras && push_extra(lua, "stream")) {
    return ms_lua_stream(lua, state->handle->program, &call, &state->results);
  }
  return ms_program_run(state->handle->program, &call, &state->results);
}

static int count_results(lua_State *lua, const running *state) {
  ms_verb verb = state->handle->verb;
  ms_array *given[MS_MAX_OPERANDS];
  bool one_more = state->has_extras && ((verb == MS_SCAN && flag(lua, "final")) ||
                                        (verb == MS_REDUCE && flag(lua, "keys")));
  return read_outputs(lua, state->handle->output_count, given) + one_more;
}

typedef struct delivery {
  int expected, filled;
  ms_array **handles[MS_MAX_OPERANDS + 1];
} delivery;

/* Moves an array into the next of the empty handles. */
static void deliver(delivery *made, ms_array *array) {
  if (!array) return;
  if (made->filled < made->expected)
    *made->handles[made->filled++] = array;
  else
    ms_array_release(array);
}

static int run(lua_State *lua) {
  lua_settop(lua, ARGUMENT_COUNT);
  running state = {.handle = check_program(lua)};
  state.has_extras = has_extras(lua);
  delivery made;
  made.expected = count_results(lua, &state);
  made.filled = 0;
  luaL_checkstack(lua, made.expected + LUA_MINSTACK, NULL);
  for (int i = 0; i < made.expected; i++) {
    made.handles[i] = (ms_array **)ms_lua_push_handle(lua, &ms_lua_array_class, sizeof(ms_array *));
  }
  ms_lua_attempt(lua, run_step, &state);
  for (int i = 0; i < state.handle->output_count; i++) deliver(&made, state.results.outputs[i]);
  deliver(&made, state.results.final);
  deliver(&made, state.results.keys);
  if (made.filled < made.expected) lua_settop(lua, ARGUMENT_COUNT + made.filled);
  return made.filled;
}

static void check_explanation(lua_State *lua, unsigned number) {
  if (check_program(lua)->explanations != number) {
    ms_lua_raise(lua, "a finaliser replaced the explanation while it was being read");
  }
}

static int explain(lua_State *lua) {
  int architecture = lua_isnoneornil(lua, 1) ? 0 : ms_lua_check_int(lua, 1, "architecture");
  lua_settop(lua, ARGUMENT_COUNT + 1);
  lua_remove(lua, 1);
  luaL_checkstack(lua, LUA_MINSTACK, NULL);
  program_handle *handle = check_program(lua);
  unsigned number = ++handle->explanations;
  ms_call call;
  ms_explanation explanation;
  read_call(lua, handle, &call);
  ms_lua_check_status(lua, ms_program_explain(handle->program, &call, architecture, &explanation));
  lua_pushstring(lua, explanation.plan);
  check_explanation(lua, number);
  lua_pushstring(lua, explanation.kernel);
  check_explanation(lua, number);
  if (!explanation.cubin) return 2;
  lua_pushlstring(lua, explanation.cubin, explanation.cubin_size);
  return 3;
}

const luaL_Reg ms_lua_program_functions[] = {
    {"program", create_program},
    {"run", run},
    {"explain", explain},
    {NULL, NULL},
};
