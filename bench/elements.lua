-- Elements of any size, and cheap operators that must take them whole.
local ms = require "moonstride"

local elements = {}

local WORDS = { ms.u64, ms.u32, ms.u16, ms.u8 }

---A vector of the widest integers that fill `size` bytes.
---@param size integer
---@param fewest? integer of those integers
---@return table? T, table? word
function elements.type_of_size(size, fewest)
  for _, word in ipairs(WORDS) do
    if size % word.size == 0 and size >= (fewest or 1) * word.size then
      return ms.vector(word, math.floor(size / word.size)), word
    end
  end
end

---A sum can go part by part, and this cannot: the latest element whose first part is odd.
function elements.fill(earlier, later) return later[1] % 2 == 1 and later or earlier end

---Nor can this, which also computes every part: a sum, but of the first part an exclusive or.
---@param T table
---@return function
function elements.mixer_of(T)
  return function(earlier, later)
    local result = T()
    for i = 2, #result do result[i] = earlier[i] + later[i] end
    result[1] = ms.bit.bxor(earlier[1], later[1])
    return result
  end
end

return elements
