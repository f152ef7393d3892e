-- Random operators on vectors, of which most go part by part, and the rest very nearly.
local ms = require "moonstride"

local parts = {}

local LEAVES = {
  E = { "a", "b", "c", "p[i]", "q[i]", "r[i]", "3", "(-7)", "limit" },
  B = { "(a < b)", "(q[i] > 40)", "(c == 1)" },
  S = { "a = $E", "c = $E", "r[i] = cast($E)", "a, b = b, $E", "r[i], c = cast($E), r[i]" },
}

local RULES = {
  E = {
    "$E", "($E + $E)", "($E * $E)", "($E ~ $E)", "math.max($E, $E)", "($B and $E or $E)",
    "cast($E)", "pick($E, $E)", "math.min(both($E, $E))", "($E % 11)",
    "($B and $E or $B and $E or $E)",
  },
  B = { "($E < $E)", "($B and $B)", "($B or $B)", "(not $B)", "($E & 2 == 0)" },
  S = {
    "$S $S", "if $B then $S end", "if $B then $S else $S end", "for _ = 1, 2 do $S end",
    "if $B then $S elseif $B then $S else $S end", "do local a = $E $S c = c + a end",
    "do local t if $B then t = $E else t = $E end b = t end",
  },
}

local SPOILERS = {
  "c = c + i", "c = c + kept kept = b", "if $B then kept = b end c = c + kept", "c = c + r[1]",
  "if $B then c = c + q[#q] end", "if $B then break end", "if $B then return r end",
}

local FUNCTION = [[function(p, q)
  local r, kept = T(q), 0
  for i = 1, #r do
    local a, b, c = p[i] + 0, q[i] + 0, 1
    $S %s $S
    r[i] = cast(r[i] + a + 3 * b + 5 * c)
  end
  return r
end]]

local pick = ms.fn [[function(x, y)
  if x < y then
    if y & 1 == 0 then return x + 1 end
    x = y - x
  elseif x & 1 == 0 then
    return y + 2
  end
  if x > 20 then return x + 3 else return x * y end
end]]

local function expand(random, template, depth)
  return (template:gsub("%$(%u)", function(kind)
    local choices = depth > 0 and random(4) > 1 and RULES[kind] or LEAVES[kind]
    return expand(random, choices[random(#choices)], math.min(depth - 1, random(3)))
  end))
end

-- Gives an operator, which need not be associative, and its text.
function parts.operator(random, T)
  local spoiler = random(4) == 1 and SPOILERS[random(#SPOILERS)] or ""
  local text = expand(random, FUNCTION:format(spoiler), 2)
  local both = ms.fn "function(x, y) return x - y, y end"
  return ms.fn(text, { T = T, cast = T.element, limit = 50, pick = pick, both = both }), text
end

return parts
