-- Prints a typed function as C. A fault records its site and returns at once, and so does each
-- caller in turn: that is how a thread leaves its loops without touching memory.

local c_expressions = require "moonstride.compiler.c_expressions"
local c_text = require "moonstride.compiler.c_text"
local typing = require "moonstride.compiler.typing"

local emitter = {}

if jit then jit.off(true, true) end -- see moonstride/arguments.lua

local value, simple, bracket = c_expressions.value, c_expressions.simple, c_text.bracket

---Lines of C; a nested list is indented.
---@class Lines
---@field [integer] string|Lines
---@field level? boolean it is not indented after all
---@field lone_branch? integer the count of lines when they were just one `if`

---@class Writer
---@field unit Unit
---@field types Declarations
---@field lines Lines
---@field prologue string[]
---@field names table<Local, string>
---@field fresh fun(text: string): string
---@field shared table<Expression, string>
---@field temporaries integer
---@field result_type string
---@field faults boolean whether the function can set `context->fault`
---@field pinning boolean
---@field dropped? Expression the latest whose value is not wanted
local Writer = {}
Writer.__index = Writer

---@param format string
---@param ... any
function Writer:line(format, ...)
  table.insert(self.lines, format:format(...))
end

---@param variable Local
---@return string
function Writer:name(variable)
  self.names[variable] = self.names[variable] or self.fresh(variable.name)
  return self.names[variable]
end

---@param type_name string
---@param text? string
---@return string name
function Writer:declare(type_name, text)
  self.temporaries = self.temporaries + 1
  self:line("%s t%d%s;", type_name, self.temporaries, text and " = " .. text or "")
  return "t" .. self.temporaries
end

---@param T KernelType
---@param text? string
---@return string name
function Writer:temporary(T, text)
  return self:declare(self.unit:register_name(T), text)
end

---A temporary that the whole function sees.
---@param T KernelType
---@return string name
function Writer:outer_temporary(T)
  local name = self:temporary(T)
  table.insert(self.prologue, table.remove(self.lines))
  return name
end

---Runs a printer, and gives the lines that it wrote instead of keeping them.
---@param printer fun(writer: Writer, node: any): string?
---@param node any
---@return Lines, string
function Writer:aside(printer, node)
  local outer, lines = self.lines, {}
  self.lines = lines
  local text = printer(self, node)
  self.lines = outer
  return lines, text --[[@as string]]
end

---@param head string
---@param body Lines
function Writer:block(head, body)
  self:line("%s {", head)
  table.insert(self.lines, body)
  self:line("}")
end

---@param condition string
---@param body Lines
---@param otherwise Lines
function Writer:branch(condition, body, otherwise)
  self:block(("if (%s)"):format(condition), body)
  if #otherwise == 0 then return end
  table.remove(self.lines)
  if otherwise.lone_branch ~= #otherwise then
    self:block("} else", otherwise)
    return
  end
  otherwise[1], otherwise.level = "} else " .. otherwise[1], true
  table.insert(self.lines, otherwise)
end

---@return string
function Writer:giving_up()
  return self.result_type == "void" and "return;"
    or ("return MS_ZERO(%s);"):format(self.result_type)
end

---@param condition string
function Writer:leave_if(condition)
  self.faults = true
  self:line("if (%s) %s", condition, self:giving_up())
end

---@param condition string
---@param site FaultSite
function Writer:require(condition, site)
  self.faults = true
  local report = ("ms_fault_at(context, %d);"):format(self.unit:fault_number(site))
  self:block(("if (!%s)"):format(bracket(condition)), { report, self:giving_up() })
end

local PRINTERS = {}

local function sequence(writer, statements)
  for _, statement in ipairs(statements) do
    PRINTERS[statement.op](writer, statement)
  end
end

function PRINTERS.block(writer, statement)
  sequence(writer, statement.body)
end

function PRINTERS.evaluate(writer, statement)
  c_expressions.evaluate(writer, statement.value)
end

PRINTERS["break"] = function(writer)
  writer:line("break;")
end

function PRINTERS.declare(writer, statement)
  local variable = statement.variable
  if not variable.type then return end -- it is assigned only where nothing can reach
  local initial = statement.value and " = " .. value(writer, statement.value) or ""
  writer:line("%s %s%s;", writer.unit:register_name(variable.type), writer:name(variable), initial)
end

function PRINTERS.assign(writer, statement)
  local places, texts, several = {}, {}, #statement.values > 1
  for index, target in ipairs(statement.targets) do
    places[index] = c_expressions.place(writer, target, several)
  end
  for index, node in ipairs(statement.values) do
    if places[index] then
      texts[index] = value(writer, node)
      if several then texts[index] = writer:temporary(node.type, texts[index]) end
    else
      c_expressions.evaluate(writer, node)
    end
  end
  for index = #places, 1, -1 do
    writer:line("%s = %s;", places[index], texts[index])
  end
end

PRINTERS["if"] = function(writer, statement)
  local condition = value(writer, statement.condition)
  if condition == "false" then return end
  local alone = #writer.lines == 0
  local body = writer:aside(sequence, statement.body)
  writer:branch(condition, body, (writer:aside(sequence, statement.otherwise)))
  -- If nothing follows it either, an enclosing `else` can become `else if`.
  if alone then writer.lines.lone_branch = #writer.lines end
end

local function loop_body(writer, statement)
  if statement.op == "loop" or statement.watched then writer:leave_if("ms_must_stop(context)") end
  sequence(writer, statement.body)
end

function PRINTERS.loop(writer, statement)
  writer:block("for (;;)", (writer:aside(loop_body, statement)))
end

-- A bound is evaluated once, even if the body assigns to the local that gave it.
local function loop_bound(writer, node)
  if node.op == "constant" then return bracket(value(writer, node)) end
  return writer:temporary(node.type, value(writer, node))
end

local function within_limit(statement, counter, last, step)
  local rising, falling = ("%s <= %s"):format(counter, last), ("%s >= %s"):format(counter, last)
  if statement.step.value then return statement.step.value > 0 and rising or falling end
  return ("(%s > 0 ? %s : %s)"):format(step, rising, falling)
end

PRINTERS["for"] = function(writer, statement)
  local first = simple(writer, statement.first)
  local last, step = loop_bound(writer, statement.last), loop_bound(writer, statement.step)
  local T, counter = statement.counter.type, writer:name(statement.counter)
  local body, test =
    writer:aside(loop_body, statement), within_limit(statement, counter, last, step)
  if statement.unrolled then writer:line("MS_UNROLL") end
  if T.kind == "float" or statement.step.value and typing.range(statement.last) then
    local head = "for (ms_%s %s = %s; %s; %s += %s)"
    writer:block(head:format(T.name, counter, first, test, counter, step), body)
    return
  end
  -- Near the ends of the integers the counter would wrap before it passed the limit.
  writer:line("ms_i64 %s = %s;", counter, first)
  local left =
    writer:declare("ms_u64", ("ms_further_passes(%s, %s, %s)"):format(counter, last, step))
  table.insert(body, ("if (%s-- == 0) break;"):format(left))
  table.insert(body, ("%s = ms_add_i64(%s, %s);"):format(counter, counter, step))
  writer:block(("if (%s) for (;;)"):format(test), body)
end

PRINTERS["return"] = function(writer, statement)
  if #statement.values <= 1 then
    writer:line(
      "return%s;",
      statement.values[1] and " " .. value(writer, statement.values[1]) or ""
    )
    return
  end
  local members = c_expressions.members(writer, statement.values)
  writer:line("return MS_MAKE(%s, %s);", writer.result_type, table.concat(members, ", "))
end

local function result_type(unit, name, results, output)
  if #results <= 1 then return results[1] and unit:register_name(results[1].type) or "void" end
  output[1] = "typedef struct {"
  for position, result in ipairs(results) do
    output[#output + 1] = ("  %s r%d;"):format(unit:type_name(result.type), position - 1)
  end
  output[#output + 1] = ("} %s_results;\n"):format(name)
  return name .. "_results"
end

-- Deeper blocks are indented no further, so that the text grows no faster than the function.
local MAX_INDENT = 40

local function flatten(lines, indent, output)
  for _, line in ipairs(lines) do
    if type(line) == "table" then
      flatten(line, (line.level or #indent >= MAX_INDENT) and indent or indent .. "  ", output)
    else
      output[#output + 1] = indent .. line
    end
  end
end

local MAX_INLINED_WEIGHT = 400
-- A product of two 4 by 4 matrices weighs about 1,000.
local MAX_INLINED_BULK = 6000

-- A GPU kernel calls a function from dozens of unrolled places, so inlining a large one takes NVRTC
-- many seconds. The bound is higher with structs or vectors, which inlining keeps in registers.
local function linkage(instance)
  if instance.weight + instance.bulk > MAX_INLINED_BULK then return "MS_LARGE_FN" end
  for _, parameter in pairs(instance.parameters) do
    if parameter and (parameter.type.fields or parameter.type.length) then return "MS_FN" end
  end
  return instance.weight > MAX_INLINED_WEIGHT and "MS_LARGE_FN" or "MS_FN"
end

-- NVIDIA's assembler mishandles a signed byte that is passed in a real call: see src/cuda/audit.c.
local function declare_parameter(writer, parameter, storage)
  local type_name, name = writer.unit:register_name(parameter.type), writer:name(parameter)
  if storage == "MS_FN" or type_name ~= "ms_i8" then return type_name .. " " .. name end
  local word = writer.fresh(parameter.name .. "_word")
  table.insert(writer.prologue, ("ms_i8 %s = ms_receive_i8(%s);"):format(name, word))
  return "ms_i32 " .. word
end

---@param unit Unit
---@param instance Instance
---@param name string
---@return {name: string, text: string, result_type: string, faults: boolean}
function emitter.emit(unit, instance, name)
  local output = {}
  local writer = setmetatable({
    unit = unit,
    types = unit.types,
    lines = {},
    prologue = {},
    names = {},
    fresh = c_text.namer(),
    shared = {},
    temporaries = 0,
    faults = false,
    pinning = false,
    result_type = result_type(unit, name, instance.results, output),
  }, Writer)
  local parameters, storage = { "ms_context *context" }, linkage(instance)
  for position = 1, #instance.arguments do
    local parameter = instance.parameters[position]
    if parameter then table.insert(parameters, declare_parameter(writer, parameter, storage)) end
  end
  local head =
    ("%s %s %s(%s)"):format(storage, writer.result_type, name, table.concat(parameters, ", "))
  local body = writer:aside(sequence, instance.body)
  for index, line in ipairs(writer.prologue) do
    table.insert(body, index, line)
  end
  writer:block(head, body)
  flatten(writer.lines, "", output)
  local text = table.concat(output, "\n") .. "\n"
  return { name = name, text = text, result_type = writer.result_type, faults = writer.faults }
end

return emitter
