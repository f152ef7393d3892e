-- Prints a typed expression. The text that comes back is pure: whatever can fault, or reads or
-- writes memory, is first printed as a statement, which fixes the order of evaluation as Lua's.

local c_text = require "moonstride.compiler.c_text"
local tree = require "moonstride.compiler.tree"
local typing = require "moonstride.compiler.typing"

local c_expressions = {}

local bracket = c_text.bracket

-- Longer text goes into a temporary, which also keeps C's brackets shallow.
local MAX_LENGTH = 160

-- C never holds these in a wider type than their own.
local NEVER_WIDENED = { constant = true, captured = true }

local PRINTERS = {}

local function print_effects(writer, node)
  for _, effect in ipairs(node.effects or {}) do
    c_expressions.evaluate(writer, effect)
  end
end

local function print_node(writer, node)
  print_effects(writer, node)
  return PRINTERS[node.op](writer, node)
end

local function is_in_memory(node)
  while node.op == "part" do
    node = node.object
  end
  return node.op == "load"
end

---@param writer Writer
---@param node Expression
---@return string
function c_expressions.value(writer, node)
  local text = print_node(writer, node)
  if #text > MAX_LENGTH or is_in_memory(node) then return writer:temporary(node.type, text) end
  return text
end
local value = c_expressions.value

---As `value`, but cheap to repeat.
---@param writer Writer
---@param node Expression
---@return string
function c_expressions.simple(writer, node)
  local text = value(writer, node)
  if node.op == "constant" or node.op == "extent" or text:find("^[%w_.]+$") then return text end
  return writer:temporary(node.type, text)
end

---A place that can be assigned. When `pinned`, no later assignment moves it.
---@param writer Writer
---@param node Expression
---@param pinned boolean
---@return string
function c_expressions.place(writer, node, pinned)
  local part = node
  while part.op == "part" do
    writer.unit.altered[part.object.type.id], part = true, part.object
  end
  writer.pinning = pinned
  local text = print_node(writer, node)
  writer.pinning = false
  return text
end

---Prints an expression's faults and writes, and drops its value.
---@param writer Writer
---@param node Expression
function c_expressions.evaluate(writer, node)
  if node.op == "select" and node.type.kind == "table" then node = node.condition end
  writer.dropped = node
  print_node(writer, node)
end

local function values(writer, nodes)
  local texts = {}
  for index, node in ipairs(nodes) do
    texts[index] = value(writer, node)
  end
  return texts
end

function PRINTERS.static()
  return ""
end

function PRINTERS.table(writer, node)
  for _, key in ipairs(node.keys) do
    c_expressions.evaluate(writer, node.entries[key])
  end
  return ""
end

function PRINTERS.constant(_, node)
  return c_text.constant(node)
end

function PRINTERS.variable(writer, node)
  return writer:name(node.variable)
end

-- An integer that is compiled in anywhere may as well be so everywhere: `v[i * n + j]`, in loops up
-- to `n`, then keeps `v` in registers. A float may not, since -0.0 would pass for a pinned 0.0.
function PRINTERS.captured(writer, node)
  local capture = node.capture
  if capture.pinned and capture.type.kind == "integer" then
    return c_text.constant(tree.number(capture.type, capture.value))
  end
  return writer.unit:value_member(capture)
end

function PRINTERS.base(writer, node)
  if node.type.kind == "array" then return writer.unit:array_member(node.capture) .. ".data" end
  return "(ms_address)" .. writer.unit:value_member(node.capture)
end

function PRINTERS.extent(writer, node)
  return ("%s.%s[%d]"):format(writer.unit:array_member(node.capture), node.member, node.axis - 1)
end

local function fill(template, operands)
  return (
    template:gsub("([$@])(%d)", function(mark, position)
      local text = operands[tonumber(position)]
      return mark == "$" and bracket(text) or text
    end)
  )
end

local function is_inexact(T)
  return T.kind == "float" or T.kind == "complex"
end

function PRINTERS.primitive(writer, node)
  if is_inexact(node.type) and not node.chooses then writer.unit.rounds = true end
  if node.chooses or node.type.kind == "bool" then writer.unit.compares = true end
  local operands, uses = {}, node.template .. (node.requires or "")
  for position, operand in ipairs(node.operands) do
    local repeated = select(2, uses:gsub("[$@]" .. position, "")) > 1
    operands[position] = (repeated and c_expressions.simple or value)(writer, operand)
  end
  if node.requires then writer:require(fill(node.requires, operands), node.site) end
  return fill(node.template, operands)
end

function PRINTERS.convert(writer, node)
  local widens = node.operand.type.kind == "float" and node.operand.type.size < node.type.size
  if is_inexact(node.type) and not widens then writer.unit.rounds = true end
  return c_text.convert(value(writer, node.operand), node.operand.type, node.type)
end

function PRINTERS.equal(writer, node)
  writer.unit.copied[node.left.type.id] = true
  local operands = values(writer, { node.left, node.right })
  return ("%s(%s, %s)"):format(writer.types:equality(node.left.type), operands[1], operands[2])
end

---Values to put between braces, where C++ refuses to narrow one that it holds as an int.
---@param writer Writer
---@param nodes Expression[]
---@return string[]
function c_expressions.members(writer, nodes)
  local texts = values(writer, nodes)
  for index, node in ipairs(nodes) do
    local narrow = not typing.is_composite(node.type) and (node.type.size or 8) < 4
    if narrow and not NEVER_WIDENED[node.op] then
      texts[index] = ("(ms_%s)%s"):format(node.type.name, bracket(texts[index]))
    end
  end
  return texts
end

function PRINTERS.make(writer, node)
  if #node.parts > 0 then writer.unit.built[node.type.id] = true end
  return writer.types:make(node.type, c_expressions.members(writer, node.parts))
end

local function located(writer, node)
  local text = value(writer, node)
  return writer.pinning and node.op ~= "constant" and writer:temporary(node.type, text) or text
end

-- What follows an object to give a part of it, and that part's offset.
local function path_to(writer, node)
  local T = node.object.type
  if node.field then
    local member = writer.types:entry(T).members[node.field]
    return "." .. member, ("%d"):format(T.fields[node.field].offset)
  end
  local index = located(writer, node.index):gsub("^(%d+)LL$", "%1")
  return (".at[%s]"):format(index), ("%s * %d"):format(bracket(index), T.element.size)
end

-- The value that a part, or a part of parts, is taken from; its type; and the whole way there.
local function way_to(writer, node)
  local object = node.object
  if object.op ~= "part" then
    return bracket(print_node(writer, object)), object.type, path_to(writer, node)
  end
  print_effects(writer, object)
  local whole, T, path, offset = way_to(writer, object)
  local further, more = path_to(writer, node)
  return whole, T, path .. further, offset .. " + " .. more
end

function PRINTERS.part(writer, node)
  local whole, T, path, offset = way_to(writer, node)
  if typing.is_composite(node.type) and node ~= writer.dropped then
    writer.unit.copied[T.id] = true
  end
  if not writer.unit:is_in_words(T) then return whole .. path end
  return ("MS_PART(%s, %s, %s, %s)"):format(writer.types:name(node.type), whole, offset, path)
end

function PRINTERS.load(writer, node)
  return ("*(%s *)%s"):format(writer.types:name(node.type), bracket(located(writer, node.address)))
end

local function short_circuit(node, condition, chosen, otherwise)
  if node.type.kind == "bool" and otherwise == "false" then return condition .. " && " .. chosen end
  if node.type.kind == "bool" and chosen == "true" then return condition .. " || " .. otherwise end
  return ("%s ? %s : %s"):format(condition, chosen, otherwise)
end

-- C++ cannot choose between a value in words and one as it is stored.
local function arm(writer, T, text)
  if not writer.unit:is_in_words(T) then return bracket(text) end
  return ("MS_AS_WORDS(%s, %s)"):format(writer.types:name(T), text)
end

function PRINTERS.select(writer, node)
  local condition = value(writer, node.condition)
  local chosen_lines, chosen = writer:aside(value, node.chosen)
  local other_lines, otherwise = writer:aside(value, node.otherwise)
  if #chosen_lines + #other_lines == 0 then
    chosen, otherwise = arm(writer, node.type, chosen), arm(writer, node.type, otherwise)
    return short_circuit(node, bracket(condition), chosen, otherwise)
  end
  local result = writer:temporary(node.type)
  table.insert(chosen_lines, ("%s = %s;"):format(result, chosen))
  table.insert(other_lines, ("%s = %s;"):format(result, otherwise))
  writer:branch(condition, chosen_lines, other_lines)
  return result
end

function PRINTERS.call(writer, node)
  local arguments = { "context" }
  for _, argument in ipairs(node.arguments) do
    local text = value(writer, argument)
    if argument.op ~= "static" then arguments[#arguments + 1] = text end
  end
  local callee = writer.unit:emit(node.instance)
  local text = ("%s(%s)"):format(callee.name, table.concat(arguments, ", "))
  if callee.result_type == "void" then
    writer:line("%s;", text)
  elseif callee.faults or node.instance.writes or not node.type then
    text = writer:declare(callee.result_type, text)
  end
  if callee.faults then writer:leave_if("context->fault != 0") end
  return text
end

function PRINTERS.shared(writer, node)
  if writer.shared[node] then return writer.shared[node] end
  local operand, name = node.operand, nil
  if node.hoisted then
    name = writer:outer_temporary(node.type)
    writer:line("%s = %s;", name, value(writer, operand))
  end
  writer.shared[node] = name
    or (operand.type and c_expressions.simple or print_node)(writer, operand)
  return writer.shared[node]
end

function PRINTERS.again(writer, node)
  return print_node(writer, node.operand)
end

function PRINTERS.result(writer, node)
  return ("%s.r%d"):format(print_node(writer, node.call), node.position - 1)
end

return c_expressions
