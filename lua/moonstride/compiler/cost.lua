-- About how many instructions a typed function takes. That tells a GPU's planner whether a scan
-- will be short of arithmetic before it is short of memory's speed.

local cost = {}

if jit then jit.off(true, true) end -- see moonstride/arguments.lua

-- The most that is reported, and what a loop of unknown length counts as.
local BOUNDLESS = 100000
local DIVISION, COMPLEX_FACTOR, BULK_OF_AN_INSTRUCTION = 15, 4, 8
local OWN_COSTS = { select = 1, equal = 1, ["if"] = 1, load = 40 }

-- An index is left out: in a loop that is unrolled, it is a constant.
local PARTS = { "operand", "object", "condition", "chosen", "otherwise", "value", "call" }
local LISTS = { "operands", "parts", "arguments", "values", "body", "otherwise" }

local function primitive_cost(node)
  local divides = node.template:find("/", 1, true) or node.template:find("divide", 1, true)
  return (divides and DIVISION or 1) * (node.type.kind == "complex" and COMPLEX_FACTOR or 1)
end

local function cost_of(node, seen)
  if type(node) ~= "table" or node.op == "static" or seen[node] then return 0 end
  if node.op == "shared" then seen[node] = true end
  local total = node.op == "primitive" and primitive_cost(node) or OWN_COSTS[node.op] or 0
  if node.op == "call" then total = cost_of({ body = node.instance.body }, {}) end
  for _, key in ipairs(PARTS) do
    total = total + cost_of(node[key], seen)
  end
  for _, key in ipairs(LISTS) do
    for _, inner in ipairs(node[key] or {}) do
      total = total + cost_of(inner, seen)
    end
  end
  if node.op == "loop" or node.op == "for" then total = total * (node.passes or BOUNDLESS) end
  return math.min(total, BOUNDLESS)
end

---@param instance Instance
---@return integer
function cost.of(instance)
  local routines = instance.bulk / BULK_OF_AN_INSTRUCTION
  return math.floor(math.min(cost_of({ body = instance.body }, {}) + routines, BOUNDLESS))
end

return cost
