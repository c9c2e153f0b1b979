//! The roles and fields of a `meta` table's columns.
//!
//! Only the exact names of the roles count here, and every other column is a field.

use std::path::Path;

use dormouse::{Kind, limits};

use crate::Result;
use crate::error::require;
use crate::sheet::{
    Column, FieldNames, KindSurvey, Locale, Role, Sheet, YAW_MAX, exported, is_picture_name,
};

/// What all the cells of a column show.
#[derive(Clone, Default)]
struct Survey {
    kind: KindSurvey,
    is_filled: bool,
    /// Whether a cell does not fit the role that the column's name suggests.
    has_misfit: bool,
}

/// Reads the rest of the sheet, corrects the roles that the names suggested, and names the fields.
pub fn finish_columns(
    path: &Path,
    mut sheet: Sheet,
    columns: &mut [Column],
    locale: &Locale,
) -> Result<()> {
    let mut surveys = vec![Survey::default(); columns.len()];
    while sheet.advance()? {
        for ((cell, column), survey) in sheet.cells().zip(&*columns).zip(&mut surveys) {
            if cell.is_empty() {
                continue;
            }
            survey.is_filled = true;
            survey.kind.add(cell, locale);
            survey.has_misfit |= match column.role {
                _ if column.is_gap(cell) => false,
                Role::Episode => locale.integer(cell).is_none_or(i64::is_negative),
                Role::Frame => is_picture_name(cell) || Locale::is_number(cell),
                Role::Yaw => locale.number(cell).is_ok_and(|yaw| yaw.abs() > YAW_MAX),
                _ => false,
            };
        }
    }
    correct_roles(path, columns, &surveys)?;
    name_fields(path, columns, &surveys);
    Ok(())
}

/// Makes fields of the columns that are not what their names suggest.
fn correct_roles(path: &Path, columns: &mut [Column], surveys: &[Survey]) -> Result<()> {
    let named: Vec<_> = columns.iter().map(|column| column.role).collect();
    let has_quaternion = Role::QUATERNION.iter().all(|role| named.contains(role));
    let is_export = exported::header(path).is_some();
    for (at, (column, survey)) in columns.iter_mut().zip(surveys).enumerate() {
        let is_first = column.role == Role::Field || !named[..at].contains(&column.role);
        require!(is_first, "it has two columns for {:?}", column.name);
        // pandas and R write their row numbers first, under no name.
        let is_index = at == 0 && survey.kind.kind() == Some(Kind::Integer);
        let is_id_or_vector =
            column.name == "id" || exported::role(&column.name) == Some(Role::Vector);
        match column.role {
            // An export's ids and vectors are no fields, and its frames are always frames.
            _ if is_export && is_id_or_vector => column.role = Role::Ignore,
            Role::Frame if is_export => {}
            Role::Field if !survey.is_filled => column.role = Role::Ignore,
            Role::Field if is_index && column.name.is_empty() => column.role = Role::Ignore,
            Role::Episode | Role::Frame if survey.has_misfit => column.role = Role::Field,
            Role::Yaw if survey.has_misfit => log::warn!(
                "{}: some values of yaw are over a full turn; yaw is read as radians, so convert \
                 it if it is in degrees",
                path.display()
            ),
            role if Role::QUATERNION.contains(&role) && !has_quaternion => {
                column.role = Role::Field
            }
            _ => {}
        }
    }
    Ok(())
}

fn name_fields(path: &Path, columns: &mut [Column], surveys: &[Survey]) {
    let (mut names, mut taken, mut left_out) = (FieldNames::default(), Vec::new(), Vec::new());
    for (number, (column, survey)) in (1..).zip(columns.iter_mut().zip(surveys)) {
        if column.role != Role::Field {
            continue;
        }
        if taken.len() == limits::FIELDS_MAX {
            left_out.push(&column.name);
            continue;
        }
        let field = names.field(&column.name, number, survey.kind);
        taken.push(field.describe(&column.name));
        column.field = Some(field);
    }
    let (path, most) = (path.display(), limits::FIELDS_MAX);
    if !taken.is_empty() {
        log::info!("{path}: fields: {}", taken.join(", "));
    }
    if !left_out.is_empty() {
        log::warn!(
            "{path}: a memory has at most {most} fields, so the columns {left_out:?} are left out"
        );
    }
}
