mod marks;
pub use marks::user_states;
