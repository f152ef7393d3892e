-- About how many instructions a typed function takes. That tells a GPU's planner whether a scan
-- will be short of arithmetic before it is short of memory's speed.

local cost = {}

if jit then jit.off(true, true) end -- see moonstride/arguments.lua

-- The most that is reported, and what a loop of unknown length counts as.
local BOUNDLESS = 100000
local DIVISION, MEMORY, BULK_OF_AN_INSTRUCTION = 15, 40, 8
local FACTORS = { f64 = 2, c64 = 4, c128 = 8 }
local OWN_COSTS = { select = 1, ["if"] = 1, load = MEMORY }

local PARTS = { "operand", "object", "condition", "chosen", "otherwise", "value", "call" }
local LISTS =
  { "effects", "operands", "parts", "arguments", "values", "targets", "body", "otherwise" }

local function own_cost(node)
  if node.op == "primitive" then
    local divides = node.template:find("/", 1, true) or node.template:find("divide", 1, true)
    return (divides and DIVISION or 1) * (FACTORS[node.type.name] or 1)
  end
  -- An index that only constant loops move is free. Any other keeps its vector in memory.
  local index = node.op == "part" and node.index and node.index.operands
  return index and not index[1].sweeps and MEMORY or OWN_COSTS[node.op] or 0
end

local cost_of

local function body_cost(instance)
  instance.cost = instance.cost or cost_of({ body = instance.body }, {})
  return instance.cost
end

function cost_of(node, seen)
  if type(node) ~= "table" or node.op == "static" or seen[node] then return 0 end
  if node.op == "shared" then seen[node] = true end
  local total = node.op == "call" and body_cost(node.instance) or own_cost(node)
  if node.op == "equal" then total = 1 + cost_of(node.left, seen) + cost_of(node.right, seen) end
  for _, key in ipairs(PARTS) do
    total = total + cost_of(node[key], seen)
  end
  for _, key in ipairs(LISTS) do
    for _, inner in ipairs(node[key] or {}) do
      total = total + cost_of(inner, seen)
    end
  end
  local loops = node.op == "loop" or node.op == "for"
  local passes = loops and math.min(node.passes or BOUNDLESS, BOUNDLESS) or 1
  return math.min(total * passes, BOUNDLESS)
end

---@param instance Instance
---@return integer
function cost.of(instance)
  local routines = instance.bulk / BULK_OF_AN_INSTRUCTION
  return math.floor(math.min(body_cost(instance) + routines, BOUNDLESS))
end

return cost
