-- The C text that joins a user's compiled functions to the kernel templates. docs/internals.md
-- gives the names and signatures that the templates expect.
local glue = {}

-- A signed byte goes to a fold as a word. See signed_byte_of in kernels/hardware.cuh.
local function folded_name(unit, T)
  return T.kind == "integer" and T.bits == 8 and T.signed and "ms_i32" or unit:passed_name(T)
end

local function record(unit, list, role, prefix, name_of)
  local lines, members = {}, {}
  for position, T in ipairs(list) do
    local name = ("ms_%s_%d"):format(role, position - 1)
    lines[position] = ("typedef %s %s;\n"):format(unit:type_name(T), name)
    members[position] = ("%s %s%d;"):format(name_of(unit, T), prefix, position - 1)
  end
  local body = #list > 0 and table.concat(members, " ") or "ms_u8 unused;"
  return ("%stypedef struct { %s } ms_%ss;\n"):format(table.concat(lines), body, role)
end

local function operands(unit, signature, input_name_of)
  return record(unit, signature.inputs, "input", "x", input_name_of or unit.passed_name)
    .. record(unit, signature.outputs, "output", "y", unit.passed_name)
end

-- A call of a compiled function on `leading`, if any, and then the first `count` inputs.
local function invocation(compiled, count, leading)
  local arguments = { "context", leading }
  for position = 0, count - 1 do
    arguments[#arguments + 1] = "in.x" .. position
  end
  return ("%s(%s)"):format(compiled.name, table.concat(arguments, ", "))
end

-- A conversion may repeat its operand, so a call's result is given a name first.
local function converted_return(unit, expression, from, to)
  if from.id == to.id then return ("return %s;"):format(expression) end
  local conversion = unit:convert("result", from, to)
  return ("%s result = %s;\n  return %s;"):format(folded_name(unit, from), expression, conversion)
end

local function element_body(unit, signature, before)
  local input, accumulator = signature.inputs[1], signature.accumulator
  if before then
    local call = invocation(before, #signature.inputs)
    return converted_return(unit, call, before.results[1], accumulator)
  elseif input.kind ~= "bool" then
    return converted_return(unit, "in.x0", input, accumulator)
  elseif accumulator.kind == "integer" then
    return ("return (%s)ms_count(in.x0);"):format(unit:type_name(accumulator))
  end
  -- If both are known to be 0 or 1, an operator on booleans is a single instruction.
  return converted_return(unit, "(in.x0 != 0)", input, accumulator)
end

local FOLD = [[
typedef %s ms_accumulator;

MS_FN %s ms_before(ms_context *context, ms_inputs in) {
  %s
}

MS_FN %s ms_operator(ms_context *context, %s earlier, %s later) {
  %s
}

MS_FN ms_outputs ms_after(ms_context *context, ms_accumulator value, ms_inputs in) {
  ms_outputs out;
  out.y0 = %s;
  return out;
}
]]

local KEY = [[

typedef %s ms_key;

MS_FN bool ms_same_key(ms_key left, ms_key right) {
  return %s(left, right);
}
]]

---For scan and reduce.
---@param unit table
---@param signature moonstride.Signature
---@param op CompiledFunction
---@param before? CompiledFunction
---@param after? CompiledFunction
---@return string
function glue.fold(unit, signature, op, before, after)
  local inputs, accumulator = signature.inputs, signature.accumulator
  local combined, held = op.name .. "(context, earlier, later)", unit:register_name(accumulator)
  local text = operands(unit, signature, folded_name)
    .. FOLD:format(
      unit:passed_name(accumulator),
      folded_name(unit, accumulator),
      element_body(unit, signature, before),
      held, held, held,
      converted_return(unit, combined, op.results[1], accumulator),
      after and invocation(after, signature.verb == "scan" and #inputs or 0, "value")
        or unit:convert("value", accumulator, signature.outputs[1])
    )
  if not signature.key then return text end
  return text .. KEY:format(unit:type_name(signature.key), unit:equality(signature.key))
end

local APPLY = [[

MS_FN ms_outputs ms_apply(ms_context *context, ms_inputs in) {
  %s;
  ms_outputs out;
  %s
  return out;
}
]]

---For map.
---@param unit table
---@param signature moonstride.Signature
---@param f CompiledFunction
---@return string
function glue.map(unit, signature, f)
  local stores = {}
  for position, T in ipairs(signature.outputs) do
    local result = #f.results == 1 and "result" or "result.r" .. (position - 1)
    local stored = unit:convert(result, f.results[position], T)
    stores[position] = ("out.y%d = %s;"):format(position - 1, stored)
  end
  local call = ("%s result = %s"):format(f.result_type, invocation(f, #signature.inputs))
  return operands(unit, signature) .. APPLY:format(call, table.concat(stores, "\n  "))
end

---For foreach.
---@param unit table
---@param signature moonstride.Signature
---@param f CompiledFunction
---@return string
function glue.foreach(unit, signature, f)
  local call = invocation(f, #signature.inputs)
  return operands(unit, signature) .. APPLY:format(call, "out.unused = 0;")
end

local KEEP = [[

MS_FN bool ms_keep(ms_context *context, ms_inputs in) {
  return %s != 0;
}
]]

---For filter.
---@param unit table
---@param signature moonstride.Signature
---@param keep CompiledFunction
---@return string
function glue.filter(unit, signature, keep)
  return operands(unit, signature) .. KEEP:format(invocation(keep, #signature.inputs))
end

return glue
