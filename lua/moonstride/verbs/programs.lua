-- The programs compiled so far, so that a warm call parses nothing and builds no text.
--
-- A path of keys (the verb, its types, its functions' identities) leads to a slot. A slot lists
-- variants: programs that differ in something compiled in, such as a callee or a loop's bound.
local native = require "moonstride.native"

local programs = {}

local MOST_ENTRIES, MOST_VARIANTS = 8192, 32

---@class moonstride.Signature
---@field verb "scan"|"reduce"|"map"|"foreach"|"filter"
---@field inputs moonstride.Type[]
---@field outputs moonstride.Type[]
---@field accumulator? moonstride.Type
---@field key? moonstride.Type
---@field by_parts? userdata a program for the elements' parts

---@class moonstride.Variant: moonstride.Signature
---@field program userdata
---@field source string
---@field read fun(...: Callable): string?, table[]?

---@alias moonstride.Slot table

-- The key of a slot's variants, the latest used first. No path has this key.
local VARIANTS = {}

local root, entry_count = {}, 0
local by_text = setmetatable({}, { __mode = "v" })

---The slot one key further on.
---@param slot moonstride.Slot
---@param key any
---@return moonstride.Slot
local function step(slot, key)
  local following = slot[key]
  if not following then
    following, entry_count = {}, entry_count + 1
    slot[key] = following
  end
  return following
end
programs.step = step

---Where the paths of a verb with these inputs and this first function start. A full cache starts
---afresh: programs in use are then emitted again, but their kernels have a cache of their own.
---@param verb string
---@param input_types moonstride.TypeList
---@param identity any
---@return moonstride.Slot
function programs.start(verb, input_types, identity)
  if entry_count > MOST_ENTRIES then
    root, entry_count = {}, 0
  end
  local slot = root[verb] or step(root, verb)
  slot = slot[input_types.id] or step(slot, input_types.id)
  return slot[identity] or step(slot, identity)
end

---The variant that suits the functions as they are now, and what they capture.
---@param slot moonstride.Slot
---@param first Callable
---@param second? Callable
---@param third? Callable
---@return moonstride.Variant?, string? values, moonstride.Array[]? arrays
function programs.find(slot, first, second, third)
  local variants = slot[VARIANTS]
  if not variants then return nil end
  for position = 1, #variants do
    local variant = variants[position]
    local values, arrays = variant.read(first, second, third)
    if values then
      if position > 1 then table.insert(variants, 1, table.remove(variants, position)) end
      return variant, values, arrays
    end
  end
  return nil
end

local function full_text(signature, compiled)
  local parts = { signature.verb, compiled.source, table.concat(compiled.faults, "\0") }
  local accumulator, key = { signature.accumulator }, { signature.key }
  for _, list in ipairs { signature.inputs, signature.outputs, accumulator, key } do
    for _, T in ipairs(list) do
      parts[#parts + 1] = T.id
    end
    parts[#parts + 1] = ";"
  end
  return table.concat(parts, "\0")
end

---The core's program, which is shared by all that have the same text.
---@param signature moonstride.Signature
---@param compiled CompiledUnit
---@return userdata
function programs.native(signature, compiled)
  local text = full_text(signature, compiled)
  local program = by_text[text]
    or native.program {
      verb = signature.verb,
      inputs = signature.inputs,
      outputs = signature.outputs,
      accumulator = signature.accumulator,
      key = signature.key,
      by_parts = signature.by_parts,
      source = compiled.source,
      faults = compiled.faults,
      values_size = compiled.values_size,
      array_count = compiled.array_count,
      written_arrays = compiled.written_arrays,
      operator_values_size = compiled.operator_values_size,
      operator_array_count = compiled.operator_array_count,
      operator_is_exact = compiled.operator_is_exact,
      operator_compares = compiled.operator_compares,
      in_words = compiled.in_words,
      cost = compiled.cost,
    }
  by_text[text] = program
  return program
end

---Adds what was just compiled to a slot, and then does as `find`.
---@param slot moonstride.Slot
---@param signature moonstride.Signature
---@param compiled CompiledUnit
---@param ... any the functions, as for `find`
---@return moonstride.Variant, string values, moonstride.Array[]? arrays
function programs.add(slot, signature, compiled, ...)
  local variant = signature --[[@as moonstride.Variant]]
  variant.program, variant.read = programs.native(signature, compiled), compiled.read
  variant.source = compiled.source
  local variants = step(slot, VARIANTS)
  table.insert(variants, 1, variant)
  variants[MOST_VARIANTS + 1], entry_count = nil, entry_count + 1
  local values, arrays = variant.read(...)
  if not values then error("a captured value changes each time that it is read", 0) end
  return variant, values, arrays
end

return programs
