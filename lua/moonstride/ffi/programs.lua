-- The marshalling of programs and their calls on LuaJIT.
local ffi = require "ffi"
local library = require "moonstride.ffi.library"
local memory = require "moonstride.ffi.memory"

local native = {}

local C, length, programs, arrays = library.C, library.length, library.programs, library.arrays
local Call, Results = ffi.typeof("ms_call"), ffi.typeof("ms_results")
local NONE = {}

-- What a call of each program is checked against before C reads from it.
local signatures = setmetatable({}, { __mode = "k" })

local function type_pointer(T)
  return T and library.types.check(T.handle) or nil
end

local function put_types(list, what, slots)
  local count = length(list or NONE, what, C.MS_MAX_OPERANDS)
  for index = 1, count do slots[index - 1] = type_pointer(list[index]) end
  return count
end

---@param given table the fields of ms_program_definition, with lists in place of counts
---@return userdata
function native.program(given)
  ---@type any, any
  local definition, slot = ffi.new("ms_program_definition"), ffi.new("ms_program *[1]")
  local faults = given.faults or NONE
  local messages = ffi.new("const char *[?]", #faults, faults)
  definition.verb = "MS_" .. given.verb:upper()
  definition.source = library.text(given.source, "source")
  definition.input_count = put_types(given.inputs, "inputs", definition.inputs)
  definition.output_count = put_types(given.outputs, "outputs", definition.outputs)
  definition.accumulator, definition.key = type_pointer(given.accumulator), type_pointer(given.key)
  definition.by_parts = given.by_parts and programs.check(given.by_parts) or nil
  definition.fault_count, definition.faults = #faults, messages
  for _, name in ipairs {
    "values_size", "array_count", "written_arrays", "operator_values_size", "operator_array_count",
    "operator_is_exact", "operator_compares", "in_words", "cost",
  } do
    definition[name] = given[name] or 0
  end
  library.check(C.ms_program_create(library.runtime(), definition, slot))
  local program = programs.new(slot[0])
  signatures[program] = {
    input_count = definition.input_count,
    output_count = definition.output_count,
    array_count = definition.array_count,
    values_size = given.values_size or 0,
    accumulator_size = given.accumulator and given.accumulator.size,
  }
  return program
end

local function sized(bytes, what, size)
  if #bytes == size then return bytes end
  error(("expected %d bytes for %s, got %d"):format(size, what, #bytes), 0)
end

local function axis_from_zero(axis)
  if axis == 0 then error("expected an axis that counts from 1, got 0", 0) end
  return axis > 0 and axis - 1 or axis
end

local function optional_array(array)
  return array and arrays.check(array) or nil
end

local function put_seed(seed, given, what, size)
  if type(given) == "string" then
    seed.value = sized(given, what, size)
  else
    seed.array = optional_array(given)
  end
end

local function put_extras(call, extras, size)
  if extras.device then call.device = library.device(extras.device) end
  call.rank = length(extras.shape or NONE, "shape", C.MS_MAX_RANK)
  for axis = 1, call.rank do call.shape[axis - 1] = extras.shape[axis] end
  if not size then return end
  put_seed(call.init, extras.init, "init", size)
  put_seed(call.carry, extras.carry, "carry", size)
  call.keys, call.heads = optional_array(extras.keys), optional_array(extras.heads)
  call.tails = optional_array(extras.tails)
  call.exclusive, call.reverse = extras.exclusive or false, extras.reverse or false
  call.final = extras.final or false
end

-- One array may stand for a list of one.
local function entry(list, index)
  if type(list) == "table" then return list[index] end
  return index == 1 and list or nil
end

local function put_operands(call, given, signature)
  for index = 1, signature.input_count do
    local input = entry(given.inputs, index)
    if type(input) == "number" then
      call.inputs[index - 1].axis = axis_from_zero(input)
    else
      call.inputs[index - 1].array = arrays.check(input)
    end
  end
  for index = 1, given.outputs and signature.output_count or 0 do
    call.outputs[index - 1] = optional_array(entry(given.outputs, index))
  end
  for index = 1, signature.array_count do
    call.arrays[index - 1] = arrays.check(given.arrays[index])
  end
end

-- One table keeps alive all that C is given pointers into.
local function gather(outputs, inputs, values, captured, extras, axes, check, identity)
  return {
    outputs = outputs, inputs = inputs, values = values, arrays = captured,
    extras = extras, axes = axes or NONE, check = check or false, identity = identity,
  }
end

local function marshal(program, given)
  programs.check(program)
  ---@type any, table
  local call, signature = Call(), signatures[program]
  local size = signature.accumulator_size
  put_operands(call, given, signature)
  if signature.values_size > 0 then
    call.values = sized(given.values, "values", signature.values_size)
  end
  if given.extras then put_extras(call, given.extras, size) end
  if not size then return call end
  call.axis_count, call.check = length(given.axes, "axes", C.MS_MAX_RANK), given.check
  for index = 1, call.axis_count do call.axes[index - 1] = axis_from_zero(given.axes[index]) end
  if given.identity then call.identity = sized(given.identity, "identity", size) end
  return call
end

-- The options of a streamed call, and a function that frees them and raises what `progress` did.
local function streaming_options(stream)
  ---@type any
  local options = ffi.new("ms_streaming", { memory = stream.memory or 0 })
  if not stream.progress then return options, function() end end
  local succeeded, answer = true, nil
  ---@type any
  local callback = ffi.cast("ms_progress_function", function(_, progress)
    if progress.ended then return true end
    succeeded, answer = pcall(stream.progress, tonumber(progress.done), tonumber(progress.total))
    return succeeded and answer ~= false
  end)
  options.progress = callback
  return options, function()
    callback:free()
    if not succeeded then error(answer, 0) end
  end
end

local function stream_step(program, given, results)
  local call = marshal(program, given)
  call.device = library.device(given.extras.stream.device)
  local options, finish = streaming_options(given.extras.stream)
  local status = C.ms_program_stream(programs.check(program), call, options, results)
  finish()
  return status
end
jit.off(stream_step) -- compiled code cannot be called back

local function run_step(program, given, results)
  local call = marshal(program, given)
  return C.ms_program_run(programs.check(program), call, results)
end

-- The arrays that were made, from output `index` (from 0) on. Making a handle ends a trace, so
-- what may follow it is decided first.
local function made(results, index, count, may_have_more)
  if index == count then
    if results.final ~= nil then return arrays.new(results.final) end
    if results.keys ~= nil then return arrays.new(results.keys) end
    return
  end
  local output = results.outputs[index]
  if output == nil then return made(results, index + 1, count, may_have_more) end
  if index + 1 == count and not may_have_more then return arrays.new(output) end
  return arrays.new(output), made(results, index + 1, count, may_have_more)
end

---Runs a program. The arguments are fields of ms_call, with axes from 1.
---@param program userdata
---@param outputs? moonstride.Array|moonstride.Array[]
---@param inputs moonstride.Array|(moonstride.Array|integer)[]
---@param values? string
---@param captured? moonstride.Array[]
---@param extras? table the fields that few calls have, by name, and `stream`
---@param axes? integer[]
---@param check? boolean
---@param identity? string
---@return any ... the outputs that were made, then `final` or `keys`
function native.run(program, outputs, inputs, values, captured, extras, axes, check, identity)
  local given = gather(outputs, inputs, values, captured, extras, axes, check, identity)
  local results = Results()
  memory.attempt(extras and extras.stream and stream_step or run_step, program, given, results)
  return made(results, 0, signatures[program].output_count, extras ~= nil)
end

---@param architecture? integer
---@param program userdata
---@param ... any as for `run`
---@return string plan, string kernel, string? cubin
function native.explain(architecture, program, ...)
  local given = gather(...)
  ---@type any, any
  local marshalled, result = marshal(program, given), ffi.new("ms_explanation")
  local pointer = programs.check(program)
  library.check(C.ms_program_explain(pointer, marshalled, architecture or 0, result))
  local cubin = result.cubin ~= nil and ffi.string(result.cubin, result.cubin_size) or nil
  return ffi.string(result.plan), ffi.string(result.kernel), cubin
end

-- The interpreter keeps alive the locals that C is given pointers into.
jit.off(native.program)
jit.off(native.explain)

return native
