-- Declares a unit's types in C, each once, with the core's layout and explicit padding.

local c_text = require "moonstride.compiler.c_text"
local typing = require "moonstride.compiler.typing"

local c_types = {}

---@class Declarations
---@field lines string[]
---@field known table<integer, {name: string, members: string[], equality: string?}>
---@field fresh fun(text: string): string
local Declarations = {}
Declarations.__index = Declarations

---@return Declarations
function c_types.new()
  return setmetatable({ lines = {}, known = {}, fresh = c_text.namer("type") }, Declarations)
end

---The bytes between a field and the next, or the struct's end, as the sizes of the widest aligned
---integers that fill them. Each takes a register, and an instruction wherever it is chosen.
---@return integer[]
local function padding_after(T, index)
  local field, following = T.fields[index], T.fields[index + 1]
  local offset, sizes, size = field.offset + field.type.size, {}, 1
  while offset < (following and following.offset or T.size) do
    while offset % (2 * size) == 0 do size = 2 * size end
    offset, sizes[#sizes + 1] = offset + size, size
  end
  return sizes
end

local function declare_struct(self, T, entry)
  local lines, member = { "typedef struct {" }, c_text.namer()
  for index, field in ipairs(T.fields) do
    entry.members[index] = member(field.name)
    lines[#lines + 1] = ("  %s %s;"):format(self:name(field.type), entry.members[index])
    for _, size in ipairs(padding_after(T, index)) do
      lines[#lines + 1] = ("  ms_u%d padding%d;"):format(8 * size, #lines)
    end
  end
  entry.name = self.fresh(T.name or "Struct")
  return ("%s\n} %s;\n"):format(table.concat(lines, "\n"), entry.name)
end

local MOST_PLAIN_SCALARS = 64

---@param T KernelType
---@return integer
function c_types.scalar_count(T)
  local count = T.length and T.length * c_types.scalar_count(T.element) or T.fields and 0 or 1
  for _, field in ipairs(T.fields or {}) do
    count = count + c_types.scalar_count(field.type)
  end
  return count
end

---Whether it has too many scalars for a register each.
---@param T KernelType
---@return boolean
function c_types.is_long(T)
  return c_types.scalar_count(T) > MOST_PLAIN_SCALARS
end

local function declare_vector(self, T, entry)
  local element = self:name(T.element)
  entry.name =
    self.fresh(("%sx%d"):format(element:gsub("^ms_", ""):gsub("_type%d*$", ""), T.length))
  local parts = c_types.is_long(T) and "MS_LONG_ARRAY(%s, at, %d)" or "%s at[%d]"
  return ("typedef struct {\n  %s;\n} %s;\n"):format(parts:format(element, T.length), entry.name)
end

---@param T KernelType a struct, a vector or a complex number
---@return table
function Declarations:entry(T)
  if not self.known[T.id] then
    local entry = { members = {} }
    if T.kind == "complex" then
      entry.name = "ms_" .. T.name
    else
      local text = (T.fields and declare_struct or declare_vector)(self, T, entry)
      table.insert(self.lines, text)
    end
    self.known[T.id] = entry
  end
  return self.known[T.id]
end

---A place in a captured array or table is an address.
---@param T KernelType
---@return string
function Declarations:name(T)
  if typing.is_composite(T) then return self:entry(T).name end
  return typing.is_element(T) and "ms_" .. T.name or "ms_address"
end

---An expression that makes a value from its parts; zeros if there are none.
---@param T KernelType
---@param parts string[]
---@return string
function Declarations:make(T, parts)
  if #parts == 0 then return ("MS_ZERO(%s)"):format(self:name(T)) end
  local items = {}
  for index, part in ipairs(parts) do
    items[index] = T.fields and part .. (", 0"):rep(#padding_after(T, index)) or part
  end
  local list = table.concat(items, ", ")
  return ("MS_MAKE(%s, %s)"):format(self:name(T), T.length and "{" .. list .. "}" or list)
end

local function same(self, T, path)
  local left, right = "left" .. path, "right" .. path
  if T.kind == "bool" then return ("!%s == !%s"):format(left, right) end
  if typing.is_real(T) then
    local read = typing.as_read(T)
    return ("%s == %s"):format(c_text.convert(left, T, read), c_text.convert(right, T, read))
  end
  return ("%s(%s, %s)"):format(self:equality(T), left, right)
end

local function equality_body(self, T)
  if T.kind == "vector" then
    local loop =
      "  bool same = true;\n  for (int i = 0; i < %d; i++) {\n    same = same && %s;\n  }\n"
    return loop:format(T.length, same(self, T.element, ".at[i]")) .. "  return same;"
  end
  local tests = {}
  if T.kind == "complex" then
    tests = { same(self, T.element, ".re"), same(self, T.element, ".im") }
  elseif T.kind == "struct" then
    for index, field in ipairs(T.fields) do
      tests[index] = same(self, field.type, "." .. self:entry(T).members[index])
    end
  else
    tests = { same(self, T, "") }
  end
  return ("  return %s;"):format(table.concat(tests, " && "))
end

---The name of a function that compares two values part by part, as Lua's `==` does.
---@param T KernelType
---@return string
function Declarations:equality(T)
  local name = self:name(T)
  self.known[T.id] = self.known[T.id] or { name = name }
  local entry = self.known[T.id]
  if not entry.equality then
    local body = equality_body(self, T)
    entry.equality = "equal_" .. name .. "_values"
    local text = "MS_FN bool %s(%s left, %s right) {\n%s\n}\n"
    table.insert(self.lines, text:format(entry.equality, name, name, body))
  end
  return entry.equality
end

return c_types
