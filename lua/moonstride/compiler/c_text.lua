-- Small pieces of C: names, constants and casts.

local typing = require "moonstride.compiler.typing"

local c_text = {}

local MAX_NAME_LENGTH = 40

---The letters and digits of a user's name. With a suffix that begins with `_`, it is no keyword,
---no macro, and no name of the prelude's.
---@param text string
---@return string
local function stem_of(text)
  local stem = text:sub(1, MAX_NAME_LENGTH):gsub("[^A-Za-z0-9]+", "_"):match("^_?(.-)_?$")
  local reserved = stem:find("^[Mm][Ss]$") or stem:find("^ms_") or stem:find("^[A-Z]+_")
  return (reserved or not stem:find("^[A-Za-z]")) and "v" .. stem or stem
end

---A function that gives `name_`, `name_2`, `name_3`...; or, with a mark, `name_fn`, `name_fn2`...
---@param mark? string
---@return fun(text: string): string
function c_text.namer(mark)
  local counts = {}
  return function(text)
    local stem = stem_of(text)
    counts[stem] = (counts[stem] or 0) + 1
    return ("%s_%s%s"):format(stem, mark or "", counts[stem] > 1 and counts[stem] or "")
  end
end

---The expression, in brackets unless it binds as tightly as a name does.
---@param text string
---@return string
function c_text.bracket(text)
  local outline =
    text:gsub("%b[]", ""):gsub("([%w_])%b()", "%1"):gsub("^%b()", "x"):gsub("%->", ".")
  local is_cast = text:find("^%b()[%w_(]")
  return not is_cast and outline:find("^[%w_.]+$") and text or "(" .. text .. ")"
end

local function float_text(T, value)
  if value ~= value or math.abs(value) == math.huge then
    local name = value ~= value and "MS_NOT_A_NUMBER"
      or value > 0 and "MS_INFINITY"
      or "-MS_INFINITY"
    return T.bits == 32 and "(ms_f32)" .. name or name
  end
  local text = (T.bits == 32 and "%.9g" or "%.15g"):format(value)
  if T.bits == 64 and tonumber(text) ~= value then text = ("%.17g"):format(value) end
  text = text:gsub("[^%d+e-]+", ".") -- whatever the locale's decimal mark
  return text .. (text:find("[.e]") and "" or ".0") .. (T.bits == 32 and "f" or "")
end

---@param node Expression
---@return string
function c_text.constant(node)
  local T = node.type
  if T.kind == "bool" then return tostring(node.value) end
  if T.kind == "float" then return float_text(T, node.value) end
  if node.hex then return (T.signed and "(ms_i64)0x%sULL" or "0x%sULL"):format(node.hex) end
  if T.bits < 64 then return ("(ms_%s)%d"):format(T.name, node.value) end
  return (T.signed and "%dLL" or "%dULL"):format(node.value)
end

local function cast(text, T)
  return ("(ms_%s)%s"):format(T.name, c_text.bracket(text))
end

local CASTS = {}

function CASTS.bool(text)
  return c_text.bracket(text) .. " != 0"
end

function CASTS.integer(text, from, to)
  local narrows = from.kind == "integer" and to.bits < math.min(from.bits, 32)
  if narrows then return ("(ms_%s)MS_WORD(%s)"):format(to.name, text) end
  if from.kind ~= "float" then return cast(text, to) end
  if to.bits >= 32 then return ("ms_%s_to_%s(%s)"):format(from.name, to.name, text) end
  local clamped = "(ms_%s)ms_clamp_i32(ms_%s_to_i32(%s), %d, %d)"
  return clamped:format(to.name, from.name, text, typing.limits(to))
end

function CASTS.float(text, from, to)
  if not typing.is_half(to) then return cast(text, to) end
  if from.name ~= "f32" then
    local wide = from.bits == 64 and from.name or "f64"
    text = ("ms_%s_round_to_odd(%s)"):format(wide, text)
  end
  return ("ms_f32_to_%s(%s)"):format(to.name, text)
end

function CASTS.complex(text, from, to)
  if from.kind == "complex" then return ("ms_%s_to_%s(%s)"):format(from.name, to.name, text) end
  return ("MS_MAKE(ms_%s, %s, 0)"):format(to.name, cast(text, to.element))
end

local F32 = { kind = "float", name = "f32", bits = 32 }

---An expression of scalar type `from` as one of type `to`. It is evaluated once.
---@param text string
---@param from KernelType
---@param to KernelType
---@return string
function c_text.convert(text, from, to)
  if from.name == to.name then return text end
  if from.kind == "bool" then text = CASTS.bool(text) end
  if typing.is_half(from) then
    return c_text.convert(("ms_%s_to_f32(%s)"):format(from.name, text), F32, to)
  end
  return CASTS[to.kind](text, from, to)
end

return c_text
