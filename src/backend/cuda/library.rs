//! cuSPARSE's CSR product: the baseline that ours is measured against.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::cusparse::sys::{self, cudaDataType::CUDA_R_64F, cusparseStatus_t};

use super::device::{Buffer, Device};
use super::installed;
use crate::error::{Error, Result};

const ALGORITHM: sys::cusparseSpMVAlg_t = sys::cusparseSpMVAlg_t::CUSPARSE_SPMV_ALG_DEFAULT;
const PLAIN: sys::cusparseOperation_t = sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;

/// A square matrix with scalar entries and 32-bit indices.
pub struct Csr {
    pub offsets: Buffer<i32>,
    pub columns: Buffer<i32>,
    pub values: Buffer<f64>,
    workspace: Buffer<u8>,
    handle: sys::cusparseHandle_t,
    matrix: sys::cusparseSpMatDescr_t,
    vectors: [sys::cusparseDnVecDescr_t; 2],
}

fn check(status: cusparseStatus_t) -> Result<()> {
    status.result().map_err(|_| {
        Error::machine(format!("cuSPARSE failed: {status:?}"))
            .remedy("remove `solver.spmv` to use Slipline's own product")
    })
}

fn pointer<T>(buffer: &Buffer<T>) -> *mut c_void {
    buffer.at(0) as *mut c_void
}

fn scalar(value: &'static f64) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

impl Csr {
    /// `fill` must set the indices, which cuSPARSE then analyses once, if it can.
    pub fn new(device: &Device, rows: usize, entries: usize, fill: impl FnOnce(&Self) -> Result<()>) -> Result<Self> {
        let library = installed::cusparse()?;
        if entries > i32::MAX as usize {
            return Err(Error::machine("the matrix is past the 32-bit indices of cuSPARSE")
                .remedy("remove `solver.spmv` to use Slipline's own product"));
        }
        let (offsets, columns, values) = (device.zeros(rows + 1)?, device.zeros(entries)?, device.zeros(entries)?);
        let mut csr = Self {
            offsets,
            columns,
            values,
            workspace: device.zeros(0)?,
            handle: null_mut(),
            matrix: null_mut(),
            vectors: [null_mut(); 2],
        };
        fill(&csr)?;
        let samples = [device.zeros::<f64>(rows)?, device.zeros(rows)?];
        let (index, base) =
            (sys::cusparseIndexType_t::CUSPARSE_INDEX_32I, sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO);
        let (rows, mut bytes) = (rows as i64, 0);
        // SAFETY: each descriptor is made before it is used, over buffers of the sizes that it is given.
        unsafe {
            check(sys::cusparseCreate(&mut csr.handle))?;
            check(sys::cusparseSetStream(csr.handle, device.stream.cu_stream().cast()))?;
            let (offsets, columns, values) = (pointer(&csr.offsets), pointer(&csr.columns), pointer(&csr.values));
            check(sys::cusparseCreateCsr(
                &mut csr.matrix,
                rows,
                rows,
                entries as i64,
                offsets,
                columns,
                values,
                index,
                index,
                base,
                CUDA_R_64F,
            ))?;
            for (vector, sample) in csr.vectors.iter_mut().zip(&samples) {
                check(sys::cusparseCreateDnVec(vector, rows, pointer(sample), CUDA_R_64F))?;
            }
            let ([x, y], one, zero) = (csr.vectors, scalar(&1.0), scalar(&0.0));
            check(sys::cusparseSpMV_bufferSize(
                csr.handle, PLAIN, one, csr.matrix, x, zero, y, CUDA_R_64F, ALGORITHM, &mut bytes,
            ))?;
            csr.workspace = device.zeros(bytes)?;
            if !library.can_preprocess {
                return Ok(csr);
            }
            check(sys::cusparseSpMV_preprocess(
                csr.handle,
                PLAIN,
                one,
                csr.matrix,
                x,
                zero,
                y,
                CUDA_R_64F,
                ALGORITHM,
                pointer(&csr.workspace),
            ))?;
        }
        Ok(csr)
    }

    pub fn spmv(&self, x: &Buffer<f64>, y: &mut Buffer<f64>) -> Result<()> {
        assert!(x.len + 1 == self.offsets.len && y.len == x.len);
        let ([from, to], one, zero) = (self.vectors, scalar(&1.0), scalar(&0.0));
        // SAFETY: the descriptors are alive, and both vectors have the matrix's size.
        unsafe {
            check(sys::cusparseDnVecSetValues(from, pointer(x)))?;
            check(sys::cusparseDnVecSetValues(to, pointer(y)))?;
            check(sys::cusparseSpMV(
                self.handle,
                PLAIN,
                one,
                self.matrix,
                from,
                zero,
                to,
                CUDA_R_64F,
                ALGORITHM,
                pointer(&self.workspace),
            ))
        }
    }
}

impl Drop for Csr {
    fn drop(&mut self) {
        // SAFETY: each of these was made by `new` if it is not null, and is not used again.
        unsafe {
            self.vectors
                .into_iter()
                .filter(|vector| !vector.is_null())
                .for_each(|vector| _ = sys::cusparseDestroyDnVec(vector));
            if !self.matrix.is_null() {
                let _ = sys::cusparseDestroySpMat(self.matrix);
            }
            if !self.handle.is_null() {
                let _ = sys::cusparseDestroy(self.handle);
            }
        }
    }
}
