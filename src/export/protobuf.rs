//! Writes Protocol Buffers' wire format. Each method adds one field, by its number.

const VARINT: u32 = 0;
const FIXED_64: u32 = 1;
const SIZED: u32 = 2;

#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// For any integer type without a sign or a fixed width, and for enums.
    pub fn number(&mut self, field: u32, number: u64) {
        self.key(field, VARINT);
        self.varint(number);
    }

    pub fn fixed64(&mut self, field: u32, number: u64) {
        self.key(field, FIXED_64);
        self.0.extend(number.to_le_bytes());
    }

    pub fn text(&mut self, field: u32, text: &str) {
        self.key(field, SIZED);
        self.varint(text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    pub fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        self.key(field, SIZED);
        let start = self.0.len();
        fill(self);
        let len = self.0.len() - start;
        // The length is known only now, and belongs in front.
        self.varint(len as u64);
        self.0[start..].rotate_left(len);
    }

    fn key(&mut self, field: u32, wire_type: u32) {
        self.varint((field << 3 | wire_type).into());
    }

    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }
}
