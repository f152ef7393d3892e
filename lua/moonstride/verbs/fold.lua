-- Scan and reduce: from a user's operator, inputs and options to one call of the core.
local accumulator = require "moonstride.verbs.accumulator"
local array = require "moonstride.array"
local compiler = require "moonstride.compiler"
local elementwise = require "moonstride.verbs.elementwise"
local errors = require "moonstride.errors"
local glue = require "moonstride.verbs.glue"
local native = require "moonstride.native"
local operands = require "moonstride.verbs.operands"
local ops = require "moonstride.ops"
local programs = require "moonstride.verbs.programs"
local streaming = require "moonstride.verbs.streaming"
local types = require "moonstride.types"
local values = require "moonstride.values"
local walking = require "moonstride.verbs.walking"

local fold = {}

local is_array, type_of = array.is_array, array.type_of
local identify, read_inputs, rules = operands.identify, operands.inputs, operands.rules
local start, step, find = programs.start, programs.step, programs.find
local key_of, check_options, run_program = compiler.identity, operands.options, native.run
local NO_OPTIONS, ALL_AXES, IDENTITIES = operands.NO_OPTIONS, operands.all_axes, ops.identities

local FLAGS = {
  test = function(value) return is_array(value) and type_of(value).kind == "bool" end,
  what = "an array of bool",
}

local OPTIONS = { scan = { exclusive = rules.boolean, final = rules.boolean }, reduce = {} }
for _, set in pairs(OPTIONS) do
  set.axis, set.init, set.carry = rules.later, rules.later, rules.later
  set.before, set.after = rules.later, rules.later
  set.keys, set.heads, set.tails = rules.array, FLAGS, FLAGS
  set.reverse, set.check = rules.boolean, rules.boolean
  set.type, set.out = rules.type, rules.array
  streaming.allow(set)
end

local NOT_ASSOCIATIVE = "the operator is not associative"
local AFFINE_HINT = [[

A recurrence y = gain * y + bias becomes associative as an affine pair. For y = y / 2 + x:
  local Affine = ms.struct { {"gain", ms.f64}, {"bias", ms.f64} }
  ms.%s(ms.ops.affine, x, {
    before = function(x) return Affine(1 / 2, x) end,
    after = function(pair) return pair.bias end,
  })
If you know the operator to be associative, pass check = false.]]

-- Lua's numbers, booleans and plain tables have no type of their own.
local function seed_type(seed)
  if seed == nil then return nil end
  return is_array(seed) and type_of(seed) or values.type_of(seed)
end

local function sources_of(op, input_types, options)
  local sources = {}
  for _, name in ipairs { "init", "carry" } do
    local T = seed_type(options[name])
    sources[#sources + 1] = T and { name = name, type = T } or nil
  end
  local expect = options.type or sources[1] and sources[1].type
  local element = { name = "the elements", type = input_types[1] }
  if options.before then
    local role = { role = "before", expect = expect }
    local results = compiler.infer(options.before, input_types, role)
    local T = accumulator.only_result(results, "before")
    element = { name = "the result of before", type = T, weak = results.weak[1] }
  end
  sources[#sources + 1] = element
  for _, source in ipairs(sources) do
    if source.type.kind == "bool" and ops.is_ready(op) and options.type ~= types.bool then
      source.type = types.u8
    end
  end
  return sources, expect
end

local function part_types(list)
  local parts = {}
  for position, T in ipairs(list) do
    parts[position] = compiler.part_type(T)
  end
  return parts
end

-- The same call on the parts of its elements, where they never meet. The core chooses between them.
local function compile_by_parts(whole, signature, options)
  local unit, functions = whole:by_parts(signature.accumulator)
  if not unit then return nil end
  local own = {
    verb = signature.verb,
    inputs = part_types(signature.inputs),
    outputs = part_types(signature.outputs),
    accumulator = compiler.part_type(signature.accumulator),
    key = signature.key,
  }
  local before, after = options.before and functions[2], options.after and functions[#functions]
  return programs.native(own, unit:finish(glue.fold(unit, own, functions[1], before, after)))
end

local function compile(verb, op, input_types, options)
  local sources, expect = sources_of(op, input_types, options)
  local T = accumulator.choose(op, sources, options.type)
  local unit, output, before, after = compiler.unit(T), options.type or T, nil, nil
  local operator = unit:add(op, { T, T }, { role = "the operator", expect = T })
  if options.before then
    before = unit:add(options.before, input_types, { role = "before", expect = expect })
  end
  if options.after then
    local argument_types = { T }
    for position = 1, verb == "scan" and #input_types or 0 do
      argument_types[position + 1] = input_types[position]
    end
    after = unit:add(options.after, argument_types, { role = "after" })
    output = accumulator.only_result(after.results, "after")
  end
  local signature = { verb = verb, inputs = input_types, outputs = { output }, accumulator = T }
  signature.key = options.keys and type_of(options.keys)
  unit = unit:in_words(T) or unit
  local compiled = unit:finish(glue.fold(unit, signature, operator, before, after))
  signature.by_parts = compile_by_parts(unit, signature, options)
  return signature, compiled
end

local function type_key(T)
  return T and T.id or 0
end

-- Follows a path further by the options that change a program.
local function slot_for(slot, options)
  local before, after, init, carry = options.before, options.after, options.init, options.carry
  if before ~= nil or after ~= nil then
    slot = step(step(slot, "maps"), before ~= nil and identify(before, "before"))
    slot = step(slot, after ~= nil and identify(after, "after"))
  end
  if init or carry or options.keys then
    slot = step(step(step(slot, "seeds"), type_key(seed_type(init))), type_key(seed_type(carry)))
    slot = step(slot, type_key(options.keys and type_of(options.keys)))
  end
  return options.type and step(slot, options.type.id) or slot
end

local function add_variant(verb, slot, input_types, options, op, ...)
  local signature, compiled = compile(verb, op, input_types, options)
  return programs.add(slot, signature, compiled, op, ...)
end

-- An init or a carry in the accumulator's type. An explanation needs no more than its layout.
local function seed_as(T, seed, name, explaining)
  if not is_array(seed) then
    local fits, bytes = pcall(values.pack, T, seed)
    if fits then return bytes end
    local hint = type(seed) == "number" and T.kind == "integer" and " (see the option type)"
    errors.fail("%s does not suit the accumulator%s: %s", name, hint or "", bytes)
  end
  if type_of(seed).id == T.id then return seed end
  if explaining then return native.create(T.handle, native.shape(seed), native.device_of(seed)) end
  return elementwise.map.run(elementwise.map.prepare("a", seed, { type = T }))
end

-- The options that few calls have, as the core takes them.
local function extras_for(variant, options, explaining)
  local init, carry, stream = options.init, options.carry, streaming.settings(options)
  local keys, heads, tails = options.keys, options.heads, options.tails
  local exclusive, reverse, final = options.exclusive, options.reverse, options.final
  local is_plain = not (keys or heads or tails or exclusive or reverse or final or stream)
  if is_plain and init == nil and carry == nil then return nil end
  if init ~= nil then init = seed_as(variant.accumulator, init, "init", explaining) end
  if carry ~= nil then carry = seed_as(variant.accumulator, carry, "carry", explaining) end
  return {
    init = init, carry = carry, keys = keys, heads = heads, tails = tails,
    exclusive = exclusive, reverse = reverse, final = final, stream = stream,
  }
end

-- Calls of Lua functions are much of a small scan's time, so the usual way through makes few.
local function preparer(verb, may_reorder)
  local known, most_rank = OPTIONS[verb], verb == "scan" and 1 or math.huge
  return function(op, x, given, explaining)
    local key = key_of(op) or identify(op, "the operator")
    local inputs, input_types, rank = read_inputs(x)
    local options = given == nil and NO_OPTIONS or check_options(given, known)
    local axis, before, after, out = options.axis, options.before, options.after, options.out
    if before == nil and input_types[2] then
      errors.fail("expected the option before, to make one element of %d inputs, got none", #inputs)
    end
    if axis == nil and rank > most_rank then
      errors.fail("expected the option axis, since x has rank %d, got none", rank)
    end
    local axes = axis == nil and ALL_AXES[rank] or operands.axes(axis, rank)
    if may_reorder and axes[2] then axes = walking.order(op, axes, inputs, rank) end

    local slot, second, third = start(verb, input_types, key), before or after, before and after
    if given then slot = slot_for(slot, options) end
    local variant, captured, arrays = find(slot, op, second, third)
    if not variant then
      variant, captured, arrays = add_variant(verb, slot, input_types, options, op, second, third)
    end

    if out then operands.check_out(out, variant.outputs[1], after and "after") end
    local extras = given and extras_for(variant, options, explaining)
    local identity = IDENTITIES[op] and ops.identity_bytes(op, variant.accumulator)
    local check = not identity and options.check ~= false
    return variant, out, inputs, captured, arrays, extras, axes, check, identity
  end
end

local function run(variant, out, inputs, captured, arrays, extras, axes, check, identity)
  local first, second =
    run_program(variant.program, out, inputs, captured, arrays, extras, axes, check, identity)
  if out then
    first, second = out, first
  end
  if second then return first, second end
  return first
end

local function advisor(verb)
  return function(problem)
    if problem:sub(1, #NOT_ASSOCIATIVE) ~= NOT_ASSOCIATIVE then return nil end
    return problem .. AFFINE_HINT:format(verb)
  end
end

---@type moonstride.Verb
fold.scan = { prepare = preparer "scan", run = run, amend = advisor "scan", options_at = 3 }

---@type moonstride.Verb
fold.reduce = {
  prepare = preparer("reduce", true),
  amend = advisor "reduce",
  options_at = 3,
  run = function(variant, out, ...)
    local result, keys = run(variant, out, ...)
    if keys then return result, keys end
    if out or array.rank_of(result) > 0 then return result end
    local value = array.item(result)
    result:free()
    return value
  end,
}

---A verb such as cumsum: scan or reduce with its operator chosen.
---@param verb moonstride.Verb
---@param op Callable
---@return moonstride.Verb
function fold.with_operator(verb, op)
  local function prepare(x, options, _, explaining)
    return verb.prepare(op, x, options, explaining)
  end
  return { prepare = prepare, run = verb.run, options_at = 2 }
end

-- Ranks must agree on the axes, however their shares lie in memory.
local AS_LISTED = { scan = fold.scan.prepare, reduce = preparer "reduce" }

---Checks a call without running it, and gives its program and the core's arguments by name.
---@param verb "scan"|"reduce"
---@param op Callable
---@param x any
---@param options? table
---@return moonstride.Variant, table
function fold.describe(verb, op, x, options)
  local variant, _, inputs, captured, _, extras, axes, _, identity =
    AS_LISTED[verb](op, x, options)
  local call = extras or {}
  call.inputs = is_array(inputs) and { inputs } or inputs
  call.values, call.axes, call.identity = captured, axes, identity
  return variant, call
end

return fold
