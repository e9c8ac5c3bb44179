// Reads the texts that web/offline/packing.py packs.

const UNUSUAL = 255;
const KEPT_BLOCKS = 24;

/** @param {Uint8Array} planes */
function numbersOf(planes) {
  const count = planes.length / 4;
  return new Int32Array(count).map((_, k) => planes[k] | (planes[count + k] << 8) | (planes[2 * count + k] << 16) | (planes[3 * count + k] << 24));
}

/**
 * @param {PackedTexts} packed
 * @param {(packed: string) => Response} inflate
 * @returns {Promise<(place: Place) => Promise<string>>}
 */
export async function reader(packed, inflate) {
  /** @param {string} part */
  const bytesOf = async (part) => new Uint8Array(await inflate(part).arrayBuffer());
  const [joined, counts, planes] = await Promise.all([inflate(packed.words).text(), bytesOf(packed.counts), bytesOf(packed.followers)]);
  const [words, followers] = [joined.split("\0"), numbersOf(planes)];
  const [end, starts] = [words.indexOf("\n"), new Int32Array(counts.length)];
  for (let word = 1; word < counts.length; word++) starts[word] = starts[word - 1] + counts[word - 1];

  /** @param {number} block */
  async function unpack(block) {
    const [ranks, rest] = await Promise.all(packed.blocks[block].map(bytesOf));
    const [unusual, numbers] = [numbersOf(rest), new Int32Array(ranks.length)];
    const texts = [];
    for (let k = 0, word = end, used = 0, first = 0; k < ranks.length; k++) {
      word = numbers[k] = ranks[k] === UNUSUAL ? unusual[used++] : followers[starts[word] + ranks[k]];
      if (word !== end) continue;
      texts.push(numbers.subarray(first, k));
      first = k + 1;
    }
    return texts;
  }

  /** @type {Map<number, ReturnType<typeof unpack>>} */
  const kept = new Map();
  return async ([block, text]) => {
    if (kept.size > KEPT_BLOCKS) kept.clear();
    const texts = kept.get(block) ?? unpack(block);
    kept.set(block, texts);
    return Array.from((await texts)[text], (word) => words[word]).join("");
  };
}
